#include <memory>
#include <optional>
#include <string>

#include "core/settings.h"
#include "core/suggest.h"
#include "core/wire.h"
#include "rlserve/v1/rollout_service.grpc.pb.h"
#include "server/hosting/host.h"
#include "server/hosting/workers/crew.h"
#include "server/services/rpc.h"
#include "server/services/service.h"
#include "server/services/workers/read_parcel.h"
#include "server/services/workers/weight_chunks.h"

namespace rlserve {
namespace {

using grpc::ServerContext;

// It depends on nothing that changes, so a retry gets the same words.
absl::Status Explain(Refusal refusal, int64_t version, const WorkerTraits& traits) {
  switch (refusal) {
    case Refusal::kNone: return absl::OkStatus();
    case Refusal::kTooOld:
      return NotNow("version is ", version, ", which is too old: more than ", traits.max_lag,
                    " behind the agent's latest");
    case Refusal::kFutureVersion:
      return Invalid("version is ", version, ", which the agent had not published");
    case Refusal::kLanesCut:
      return NotNow("the parcel continues episodes that were cut by a gap, a refusal or silence");
    case Refusal::kRunOver: break;
  }
  return NotNow("the run is over");
}

void Describe(const Agent& agent, const Crew& crew, v1::RolloutSetup& setup) {
  *setup.mutable_env() = crew.env();
  setup.set_algorithm(agent.blueprint().algorithm->name);
  *setup.mutable_settings() = ToStruct(*agent.blueprint().settings);
  setup.set_lane_count(crew.lane_count());
}

class RolloutService final : public ServiceOf<v1::RolloutService> {
 public:
  explicit RolloutService(Host& host) : host_(host) {}

  grpc::Status GetRolloutWork(ServerContext* context, const v1::GetRolloutWorkRequest* request,
                              grpc::ServerWriter<v1::GetRolloutWorkResponse>* writer) override {
    return AnswerStream(host_, *context, "RolloutService/GetRolloutWork", [&]() -> absl::Status {
      RETURN_IF_ERROR(CheckParcelName(request->worker(), request->sequence()));
      ASSIGN_OR_RETURN(const Employer employer, Find(request->agent(), request->worker()));
      v1::GetRolloutWorkResponse response;
      v1::RolloutWork& work = *response.mutable_work();
      Crew::Grant grant;
      if (Crew* const crew = employer.crew()) {
        work.set_run(crew->run());
        if (request->run() != crew->run()) Describe(*employer.agent, *crew, *work.mutable_setup());
        grant = crew->Ask({request->worker(), request->sequence(), request->held()},
                          [&] { return context->IsCancelled(); });
      }
      work.set_standby(grant.standby);
      work.set_transitions(grant.transitions);
      absl::string_view weights;
      if (grant.weights != nullptr) {
        work.set_version(grant.weights->version);
        work.set_fingerprint(grant.weights->fingerprint);
        if (!request->has_fingerprint() || request->fingerprint() != work.fingerprint()) {
          weights = grant.weights->bytes;
        }
      }
      return SendWithWeights(response, weights,
                             [&](const auto& chunk) { return writer->Write(chunk); });
    });
  }

  grpc::Status SubmitRollouts(ServerContext* context, const v1::SubmitRolloutsRequest* request,
                              v1::SubmitRolloutsResponse* response) override {
    return Answer(host_, *context, "RolloutService/SubmitRollouts", [&]() -> absl::Status {
      RETURN_IF_ERROR(CheckParcelName(request->worker(), request->sequence()));
      ASSIGN_OR_RETURN(const Employer employer, Find(request->agent(), request->worker()));
      Agent& agent = *employer.agent;
      Crew* crew = employer.crew();
      if (crew != nullptr && request->run() != 0 && request->run() != crew->run()) crew = nullptr;
      ASSIGN_OR_RETURN(Parcel parcel, ReadParcelLabel(agent, *request));
      Claim memory(host_.quotas.memory, context->peer());
      // What was made for another run may be for other spaces, and is refused unread.
      if (crew != nullptr || request->run() == 0) {
        // While it waits its turn, it is held as bytes, as a message and as rows.
        RETURN_IF_ERROR(
            memory.Add(3 * static_cast<double>(request->ByteSizeLong()), "this parcel"));
        RETURN_IF_ERROR(ReadParcelBatches(agent, *request, parcel));
      }
      ASSIGN_OR_RETURN(const ParcelLedger::Account fate,
                       crew != nullptr
                           ? crew->Submit(parcel, [&] { return context->IsCancelled(); })
                           : Crew::TurnAway(agent, parcel));
      response->set_stored(fate.stored);
      response->set_refused(fate.refused);
      if (fate.refused > 0) {
        *response->mutable_refusal() =
            StatusToProto(Explain(fate.refusal, request->version(), employer.traits));
      }
      return absl::OkStatus();
    });
  }

 private:
  // An agent that workers may act for, with its latest run if it has had one.
  struct Employer {
    // Null unless that run is training.
    Crew* crew() const {
      Crew* const crew = run != nullptr ? run->crew() : nullptr;
      return crew != nullptr && &crew->agent() == agent.get() && !crew->closed() ? crew : nullptr;
    }

    std::shared_ptr<Agent> agent;
    WorkerTraits traits;
    std::shared_ptr<Run> run;
  };

  absl::StatusOr<Employer> Find(const std::string& name, const std::string& worker) {
    // A parcel from before a restart must not find its run missing.
    host_.resumer.Await(name);
    ASSIGN_OR_RETURN(const std::shared_ptr<Agent> agent, host_.agents.Find(name));
    const std::optional<WorkerTraits> traits = agent->traits().workers;
    if (!traits) {
      return NotNow(
          "the agent ", Quote(name), " learns by ", agent->blueprint().algorithm->name,
          agent->games() != nullptr
              ? ", so its workers send games, not rollouts"
              : ", but workers serve only self-play, such as alphazero, and networks that "
                "learn from the steps of older policies, such as impala, dqn and sac");
    }
    agent->traffic().HearFrom(worker, Crew::Clock::now());
    return Employer{agent, *traits, host_.runs.Find(name).value_or(nullptr)};
  }

  Host& host_;
};

}  // namespace

std::unique_ptr<Service> MakeRolloutService(Host& host) {
  return std::make_unique<RolloutService>(host);
}

}  // namespace rlserve
