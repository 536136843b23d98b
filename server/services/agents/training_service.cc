#include <cmath>

#include "google/protobuf/util/message_differencer.h"
#include "rlserve/v1/training_service.grpc.pb.h"
#include "server/hosting/host.h"
#include "server/hosting/runs/examiner.h"
#include "server/services/computation.h"
#include "server/services/field_checks.h"
#include "server/services/rpc.h"
#include "server/services/service.h"

namespace rlserve {
namespace {

using grpc::ServerContext;

constexpr absl::Duration kWatchInterval = absl::Milliseconds(100);
constexpr int kPointsPerChunk = 1000;
constexpr int kDefaultEpisodes = 100;

// An agent with the environment on which it is to train or be evaluated.
struct Pairing {
  std::shared_ptr<Agent> agent;
  std::shared_ptr<const Env> env;
};

template <class Request>
absl::StatusOr<Pairing> Pair(const Request& request, Host& host) {
  Pairing pairing;
  ASSIGN_OR_RETURN(pairing.agent, host.agents.Find(request.agent()));
  const Blueprint& blueprint = pairing.agent->blueprint();
  if (!request.has_env() && !blueprint.env) {
    return Invalid(
        "the agent ", Quote(request.agent()),
        " was made from spaces, so name a hosted environment that has them, or run it on ",
        "your own simulator with `fit` and `act`");
  }
  ASSIGN_OR_RETURN(pairing.env,
                   MakeCountedEnv(host.envs, request.has_env() ? request.env() : *blueprint.env,
                                  host.quotas.memory));
  const EnvSpec& spec = pairing.env->spec();
  if (spec.spaces == blueprint.spaces) return pairing;
  const bool sees_alike = spec.spaces.observation == blueprint.spaces.observation;
  const auto differing = sees_alike ? &Spaces::action : &Spaces::observation;
  return Invalid("the ", sees_alike ? "actions" : "observations", " of ", spec.id, " are ",
                 (spec.spaces.*differing).ToString(), ", but those of the agent ",
                 Quote(request.agent()), " are ", (blueprint.spaces.*differing).ToString());
}

// For a run on logged data, the environment is null.
absl::StatusOr<Pairing> PairForRun(const v1::StartRunRequest& request, Host& host) {
  if (request.logged() && request.has_env()) return Invalid("a logged run takes no env");
  ASSIGN_OR_RETURN(std::shared_ptr<Agent> agent, host.agents.Find(request.agent()));
  const bool has_only_logs =
      !request.has_env() && !agent->blueprint().env && agent->Lock()->logged.rows() > 0;
  if (agent->games() != nullptr && request.has_env() &&
      !google::protobuf::util::MessageDifferencer::Equals(request.env(), *agent->blueprint().env)) {
    return Invalid("the agent ", Quote(request.agent()),
                   " plays itself at the game that it was made for, so leave out env");
  }
  if (request.logged() || has_only_logs) return Pairing{std::move(agent)};
  return Pair(request, host);
}

absl::Status TakeValidation(const v1::ReportValidationRequest& request, Agent& agent) {
  if (!std::isfinite(request.mean_return())) {
    return Invalid("mean_return is ", request.mean_return(), ", but must be finite");
  }
  Validation change{.policy_version = request.policy_version(),
                    .forget_best = request.forget_best(),
                    .serve_best = request.serve_best()};
  if (request.has_mean_return()) change.mean_return = request.mean_return();
  return agent.Transact([&](const Agent::Turn& state) {
    const Inbox& inbox = state->inbox;
    if (change.mean_return && change.policy_version != inbox.policy_version()) {
      return absl::AbortedError(absl::StrCat("policy_version is ", change.policy_version,
                                             ", but the policy has moved on to ",
                                             inbox.policy_version()));
    }
    if (change.mean_return && (state->serves_best() || inbox.watchdog().fallback())) {
      return NotNow("greedy calls are being answered by an earlier policy, not by the latest");
    }
    return state.Commit(&change);
  });
}

absl::Status CheckCount(int count, absl::string_view field, int64_t Limits::* limit,
                        const Limits& limits) {
  RETURN_IF_ERROR(CheckNotNegative(count, field));
  return limits.Check(limit, count, field);
}

absl::StatusOr<RunOptions> ReadRunOptions(const v1::StartRunRequest& request,
                                          const Limits& limits) {
  RunOptions options{
      .eval_episodes = request.has_eval_episodes() ? request.eval_episodes() : kDefaultEpisodes,
      .num_envs = request.num_envs(),
      .workers_only = request.workers_only()};
  RETURN_IF_ERROR(
      CheckCount(options.eval_episodes, "eval_episodes", &Limits::evaluation_episodes, limits));
  RETURN_IF_ERROR(CheckCount(options.num_envs, "num_envs", &Limits::envs_per_handle, limits));
  if (request.has_steps()) options.steps = request.steps();
  if (request.has_seconds()) options.seconds = request.seconds();
  RETURN_IF_ERROR(CheckNotNegative(request.steps(), "steps"));
  if (!std::isfinite(request.seconds()) || request.seconds() < 0) {
    return Invalid("seconds is ", request.seconds(), ", but must be finite and not negative");
  }
  return options;
}

// A run that left such an environment to workers would wait for ever.
absl::Status CheckNeedsNoOpponent(const v1::EnvConfig& config, EnvRegistry envs) {
  envs.opponents = nullptr;
  const absl::StatusOr<std::shared_ptr<const Env>> env = MakeEnv(envs, config);
  if (!env.ok() || !absl::IsFailedPrecondition((*env)->MakeVector({}).status())) {
    return absl::OkStatus();
  }
  return Invalid("workers_only is set, but a worker cannot play against an agent or a search");
}

// `resumed` is the id of the run that it goes on with, if any.
absl::StatusOr<std::shared_ptr<Run>> Launch(const v1::StartRunRequest& request, Host& host,
                                            std::optional<uint64_t> resumed = std::nullopt) {
  ASSIGN_OR_RETURN(RunOptions options, ReadRunOptions(request, host.quotas.limits));
  options.plan = {resumed.value_or(Entropy()), request.SerializeAsString()};
  options.resumed = resumed.has_value();
  ASSIGN_OR_RETURN(const Pairing pairing, PairForRun(request, host));
  if (pairing.env != nullptr && pairing.agent->traits().workers) {
    options.env = request.has_env() ? request.env() : *pairing.agent->blueprint().env;
    // Any opponent makes it slow, and others are not worth making twice.
    if (options.workers_only && pairing.env->spec().slow) {
      RETURN_IF_ERROR(CheckNeedsNoOpponent(options.env, host.envs));
    }
  }
  return host.runs.Add(request.agent(), [&] {
    return Run::Start(pairing.agent, pairing.env, std::move(options), host.workshop());
  });
}

absl::Status Resume(const std::string& name, Host& host) {
  // Until the agent is locked, another server may end the run or start another.
  ASSIGN_OR_RETURN(const std::shared_ptr<Agent> agent, host.agents.Find(name));
  ASSIGN_OR_RETURN(const RunPlan plan, RunPlan::Read(agent->folder()));
  v1::StartRunRequest request;
  if (!request.ParseFromString(plan.request)) return absl::DataLossError("its request is damaged");
  // The folder may have been renamed.
  request.set_agent(name);
  return Launch(request, host, plan.id).status();
}

class TrainingService final : public ServiceOf<v1::TrainingService> {
 public:
  explicit TrainingService(Host& host) : host_(host) {}

  void Start(StreamDriver&) override {
    host_.resumer.Start([&host = host_](const std::string& name) { return Resume(name, host); });
  }

  grpc::Status StartRun(ServerContext* context, const v1::StartRunRequest* request,
                        v1::StartRunResponse* response) override {
    return Answer(host_, *context, "TrainingService/StartRun", [&]() -> absl::Status {
      host_.resumer.Await(request->agent());
      ASSIGN_OR_RETURN(const std::shared_ptr<Run> run, Launch(*request, host_));
      *response->mutable_run() = run->Status();
      if (const int port = host_.http.port; port != 0) {
        response->mutable_page()->set_host(host_.http.host);
        response->mutable_page()->set_port(port);
        response->mutable_page()->set_tls(host_.http.tls);
      }
      return absl::OkStatus();
    });
  }

  grpc::Status WatchRun(ServerContext* context, const v1::WatchRunRequest* request,
                        grpc::ServerWriter<v1::WatchRunResponse>* writer) override {
    return AnswerStream(host_, *context, "TrainingService/WatchRun", [&]() -> absl::Status {
      host_.resumer.Await(request->agent());
      ASSIGN_OR_RETURN(const std::shared_ptr<Run> run, host_.runs.Find(request->agent()));
      for (v1::WatchRunResponse response;; run->Wait(kWatchInterval)) {
        *response.mutable_run() = run->Status();
        if (run->suspended()) {
          return absl::UnavailableError(
              "the server is shutting down, and will resume the run when it is started again");
        }
        if (!writer->Write(response)) return absl::CancelledError();
        if (response.run().state() >= v1::RUN_STATE_FINISHED) return absl::OkStatus();
      }
    });
  }

  grpc::Status StopRun(ServerContext* context, const v1::StopRunRequest* request,
                       v1::StopRunResponse* response) override {
    return Answer(host_, *context, "TrainingService/StopRun", [&]() -> absl::Status {
      host_.resumer.Await(request->agent());
      // If another server holds the agent, this says which.
      ASSIGN_OR_RETURN(const std::shared_ptr<Agent> agent, host_.agents.Find(request->agent()));
      const bool was_planned = RunPlan::IsIn(agent->folder());
      if (was_planned) RETURN_IF_ERROR(RunPlan::Remove(agent->folder()));
      if (was_planned && !host_.runs.Find(request->agent()).ok()) {
        // An earlier server left it, and this one has not resumed it.
        *response->mutable_run()->mutable_agent() = agent->Summary();
        response->mutable_run()->set_state(v1::RUN_STATE_STOPPED);
        return absl::OkStatus();
      }
      ASSIGN_OR_RETURN(const std::shared_ptr<Run> run, host_.runs.Find(request->agent()));
      run->RequestStop();
      run->Wait(absl::InfiniteDuration());
      *response->mutable_run() = run->Status();
      return absl::OkStatus();
    });
  }

  grpc::Status ListRuns(ServerContext* context, const v1::ListRunsRequest*,
                        v1::ListRunsResponse* response) override {
    return Answer(host_, *context, "TrainingService/ListRuns", [&] {
      host_.resumer.AwaitAll();
      for (const std::shared_ptr<Run>& run : host_.runs.All())
        *response->add_runs() = run->Status();
      return absl::OkStatus();
    });
  }

  grpc::Status Evaluate(ServerContext* context, const v1::EvaluateRequest* request,
                        v1::EvaluateResponse* response) override {
    return Answer(host_, *context, "TrainingService/Evaluate", [&]() -> absl::Status {
      const int episodes = request->episodes() == 0 ? kDefaultEpisodes : request->episodes();
      RETURN_IF_ERROR(
          CheckCount(episodes, "episodes", &Limits::evaluation_episodes, host_.quotas.limits));
      Computation computation(host_.quotas, *context);
      RETURN_IF_ERROR(computation.AwaitTurn());
      ASSIGN_OR_RETURN(const Pairing pairing, Pair(*request, host_));
      const auto& [agent, env] = pairing;
      const Trial trial{.episodes = episodes,
                        .seed = request->has_seed() ? request->seed() : Entropy(),
                        .stream = kEvaluationStream,
                        .greedy = !request->explore()};
      const std::shared_ptr<const Policy> policy = agent->Freeze(trial.greedy);
      Returns returns;
      const auto cancelled = [&] { return computation.Cancelled(); };
      RETURN_IF_ERROR(Play(*policy, *env, trial, cancelled, returns));
      *response->mutable_evaluation() = ToProto(returns);
      if (const std::unique_ptr<Examiner> examiner = Examiner::For(*agent, *env)) {
        const Measurements grade = examiner->Grade(*policy, trial.greedy);
        response->mutable_grade()->insert(grade.begin(), grade.end());
      }
      return absl::OkStatus();
    });
  }

  grpc::Status ReportValidation(ServerContext* context, const v1::ReportValidationRequest* request,
                                v1::ReportValidationResponse* response) override {
    return Answer(host_, *context, "TrainingService/ReportValidation", [&]() -> absl::Status {
      ASSIGN_OR_RETURN(const std::shared_ptr<Agent> agent, host_.agents.Find(request->agent()));
      RETURN_IF_ERROR(TakeValidation(*request, *agent));
      *response->mutable_agent() = agent->Summary();
      return absl::OkStatus();
    });
  }

  grpc::Status GetHistory(ServerContext* context, const v1::GetHistoryRequest* request,
                          grpc::ServerWriter<v1::GetHistoryResponse>* writer) override {
    return AnswerStream(host_, *context, "TrainingService/GetHistory", [&]() -> absl::Status {
      ASSIGN_OR_RETURN(const std::shared_ptr<Agent> agent, host_.agents.Find(request->agent()));
      ASSIGN_OR_RETURN(const std::vector<HistoryPoint> points, agent->History());
      v1::GetHistoryResponse chunk;
      for (const HistoryPoint& point : points) {
        v1::HistoryPoint& message = *chunk.add_points();
        message.set_transitions(point.transitions);
        message.set_time(point.time);
        message.mutable_values()->insert(point.values.begin(), point.values.end());
        if (chunk.points_size() < kPointsPerChunk && &point != &points.back()) continue;
        if (!writer->Write(chunk)) return absl::CancelledError();
        chunk.Clear();
      }
      return absl::OkStatus();
    });
  }

 private:
  Host& host_;
};

}  // namespace

std::unique_ptr<Service> MakeTrainingService(Host& host) {
  return std::make_unique<TrainingService>(host);
}

}  // namespace rlserve
