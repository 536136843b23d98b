#include <chrono>

#include "absl/time/clock.h"
#include "agents/planning/solution_agent.h"
#include "envs/control/control_message.h"
#include "envs/finite/matrices.h"
#include "envs/finite/table.h"
#include "rlserve/v1/planning_service.grpc.pb.h"
#include "server/hosting/host.h"
#include "server/services/computation.h"
#include "server/services/planning/solve_messages.h"
#include "server/services/rpc.h"
#include "server/services/service.h"

namespace rlserve {
namespace {

using SolveStream = grpc::ServerReaderWriter<v1::SolveResponse, v1::SolveRequest>;

// What is to be solved, and how an agent would see it.
struct Subject {
  std::shared_ptr<const FiniteModel> model;
  EnvSpec spec;
};

Subject Numbered(Mdp mdp) {
  const Batch states = NumberedStates(mdp.state_count());
  const Spaces spaces = {states.space(), Space::Discrete(mdp.action_count)};
  return {std::make_shared<const FiniteModel>(std::move(mdp), states), {.spaces = spaces}};
}

absl::StatusOr<Mdp> ReadMatrices(const v1::Matrices& first, SolveStream& stream,
                                 Allowance allowance) {
  MatricesReader reader(allowance);
  RETURN_IF_ERROR(reader.Add(first));
  for (v1::SolveRequest later; stream.Read(&later);) {
    RETURN_IF_ERROR(reader.Add(later.matrices()));
    later.clear_matrices();
    if (later.ByteSizeLong() > 0)
      return Invalid("only the first request may have more than matrices");
  }
  return std::move(reader).Finish();
}

absl::StatusOr<Subject> ReadSubject(const v1::SolveRequest& request, SolveStream& stream,
                                    const EnvRegistry& envs, Allowance allowance) {
  if (request.has_matrices()) {
    ASSIGN_OR_RETURN(Mdp mdp, ReadMatrices(request.matrices(), stream, allowance));
    return Numbered(std::move(mdp));
  }
  if (v1::SolveRequest later; stream.Read(&later)) {
    return Invalid("only matrices may take more than one request");
  }
  if (request.has_control()) {
    ASSIGN_OR_RETURN(Mdp mdp, ControlFromProto(request.control(), allowance));
    return Numbered(std::move(mdp));
  }
  if (!request.has_env())
    return Invalid("there is nothing to solve: give env, matrices or control");
  ASSIGN_OR_RETURN(const std::shared_ptr<const Env> env, MakeEnv(envs, request.env(), allowance));
  if (env->model() == nullptr) {
    return Invalid(env->spec().id, " has no finite table, so it can be trained on but not solved");
  }
  return Subject{env->model(), env->spec()};
}

v1::SolveSummary Summarize(const v1::SolveRequest& request, const Spaces& spaces,
                           const PlanOptions& options) {
  v1::SolveSummary summary;
  if (spaces.observation.kind() == Space::Kind::kDiscrete) {
    summary.set_first_state(static_cast<int64_t>(spaces.observation.low()[0]));
  }
  summary.set_first_action(static_cast<int32_t>(spaces.action.low()[0]));
  summary.set_discount(options.discount);
  summary.set_horizon(options.horizon);
  summary.set_method(std::max(request.method(), v1::SOLVE_METHOD_AUTO));
  return summary;
}

absl::Status CreateAgent(const v1::SolveRequest& request, const Subject& subject,
                         const PlanOptions& options, const Plan& plan, Host& host) {
  ASSIGN_OR_RETURN(const Algorithm* algorithm, host.algorithms.Find(kSolutionAlgorithm));
  google::protobuf::Struct settings;
  (*settings.mutable_fields())["discount"].set_number_value(options.discount);
  ASSIGN_OR_RETURN(Blueprint blueprint, Blueprint::New(*algorithm, subject.spec.spaces, settings));
  if (request.has_env()) blueprint.env = request.env();
  blueprint.env_id = subject.spec.id;
  const auto load = [&](Learner& learner) {
    const FiniteModel& model = *subject.model;
    return LoadSolution(model.mdp, model.observations, plan, options.policy, learner);
  };
  return host.agents.Create(request.agent(), std::move(blueprint), load).status();
}

// Besides the table: its transpose and a policy's rows, a few vectors, and the answer.
double WorkingBytes(const Mdp& mdp, const PlanOptions& options) {
  const double states = mdp.state_count();
  const double step_policies =
      std::min<double>(states * options.horizon, PlanOptions::kMaxStepPolicy);
  return 16 * static_cast<double>(mdp.next_states.size()) + 24.0 * mdp.choice_count() +
         160 * states + sizeof(int32_t) * step_policies;
}

absl::StatusOr<Plan> SolveWithinLimits(const Mdp& mdp, PlanOptions options,
                                       Computation& computation) {
  RETURN_IF_ERROR(computation.allowance().Reserve(WorkingBytes(mdp, options), "solving it"));
  const Limits& limits = computation.allowance().limits();
  const auto end = std::chrono::steady_clock::now() + std::chrono::seconds(limits.planner_seconds);
  const auto late = [end] { return std::chrono::steady_clock::now() > end; };
  options.max_work = INT64_MAX;
  options.cancelled = [&] { return late() || computation.Cancelled(); };
  absl::StatusOr<Plan> plan = Solve(mdp, options);
  if (!absl::IsCancelled(plan.status()) || !late()) return plan;
  return limits.Passed(&Limits::planner_seconds,
                       "with this method, discount and tolerance, solving takes more seconds");
}

absl::Status AnswerSolve(const grpc::ServerContext& context, SolveStream& stream, Host& host) {
  v1::SolveRequest request;
  stream.Read(&request);
  if (!request.agent().empty()) RETURN_IF_ERROR(host.store.CheckFree(request.agent()));
  Computation computation(host.quotas, context);
  RETURN_IF_ERROR(computation.AwaitTurn());
  ASSIGN_OR_RETURN(const Subject subject,
                   ReadSubject(request, stream, host.envs, computation.allowance()));
  // Only an agent keeps the problem as it came.
  if (request.agent().empty()) request.clear_env();
  const Mdp& mdp = subject.model->mdp;
  ASSIGN_OR_RETURN(PlanOptions options, ReadPlanOptions(request, mdp));
  v1::SolveSummary summary = Summarize(request, subject.spec.spaces, options);
  std::vector<double> policy;
  if (request.has_policy()) {
    ASSIGN_OR_RETURN(policy, ReadGivenPolicy(request.policy(), mdp, summary.first_action()));
  }
  options.policy = policy;
  options.team = &host.team;

  const absl::Time start = absl::Now();
  ASSIGN_OR_RETURN(Plan plan, SolveWithinLimits(mdp, options, computation));
  summary.set_seconds(absl::ToDoubleSeconds(absl::Now() - start));
  if (!request.agent().empty()) RETURN_IF_ERROR(CreateAgent(request, subject, options, plan, host));
  const auto send = [&stream](const v1::SolveResponse& piece) { return stream.Write(piece); };
  return WriteAnswer(std::move(summary), mdp, std::move(plan), request.form(), send)
             ? absl::OkStatus()
             : absl::CancelledError();
}

class PlanningService final : public ServiceOf<v1::PlanningService> {
 public:
  explicit PlanningService(Host& host) : host_(host) {}

  grpc::Status Solve(grpc::ServerContext* context, SolveStream* stream) override {
    return AnswerStream(host_, *context, "PlanningService/Solve",
                        [&] { return AnswerSolve(*context, *stream, host_); });
  }

 private:
  Host& host_;
};

}  // namespace

std::unique_ptr<Service> MakePlanningService(Host& host) {
  return std::make_unique<PlanningService>(host);
}

}  // namespace rlserve
