#include "server/services/workers/read_parcel.h"

#include "core/status.h"
#include "core/wire.h"
#include "rlserve/v1/rollout_service.pb.h"
#include "server/hosting/agent/agent.h"
#include "server/services/agents/read_transitions.h"
#include "server/services/field_checks.h"

namespace rlserve {
namespace {

// `batch` already has its flags and masks.
absl::Status ReadEnds(const Agent& agent, const v1::Trajectories& message, Trajectories& batch) {
  Flags terminated;
  for (int row = 0; row < batch.rows(); ++row) {
    if (batch.ends_episode(row)) terminated.push_back(batch.terminated[row]);
  }
  const auto ends = static_cast<int>(terminated.size());
  if (ends > 0 || !message.final_observations().empty()) {
    RETURN_IF_ERROR(ReadBatch(message.final_observations(), "final_observations", agent.name(),
                              ends, batch.final_observations));
  }
  RETURN_IF_ERROR(ReadMasks(message.final_masks(), "final_masks", agent.spaces().action, ends,
                            terminated, batch.final_masks));
  if (ends == 0 || batch.final_masks.empty() == batch.masks.empty()) return absl::OkStatus();
  return Invalid("where an episode ends, give both masks and final_masks, or neither");
}

absl::Status ReadTrajectories(const Agent& agent, const v1::Trajectories& message,
                              Trajectories& batch) {
  const Space& action_space = agent.spaces().action;
  batch.lane_count = message.lane_count();
  const int rows = message.lane_count() * message.steps();
  const int seen = rows + message.lane_count();
  RETURN_IF_ERROR(
      ReadBatch(message.observations(), "observations", agent.name(), seen, batch.observations));
  RETURN_IF_ERROR(ReadMasks(message.masks(), "masks", action_space, seen, {}, batch.masks));
  RETURN_IF_ERROR(ReadBatch(message.actions(), "actions", agent.name(), rows, batch.actions));
  RETURN_IF_ERROR(CheckLegal(batch.actions, batch.masks, {}, ""));
  const auto& probabilities = message.behavior_probabilities();
  if (probabilities.size() != rows) {
    return Invalid("behavior_probabilities has ", probabilities.size(), " entries, but there are ",
                   rows, " rows");
  }
  batch.behavior_probabilities.assign(probabilities.begin(), probabilities.end());
  RETURN_IF_ERROR(CheckProbabilities(batch.behavior_probabilities, action_space));
  RETURN_IF_ERROR(ReadArray(message.rewards(), "rewards", rows, batch.rewards));
  RETURN_IF_ERROR(ReadFlags(message.terminated(), "terminated", rows, batch.terminated));
  RETURN_IF_ERROR(ReadFlags(message.truncated(), "truncated", rows, batch.truncated));
  RETURN_IF_ERROR(ReadEnds(agent, message, batch));
  return batch.Expand(0, rows, Inbox::kSliceRows,
                      [&](const Transitions& slice) { return agent.Check(slice); });
}

}  // namespace

absl::Status CheckParcelName(const std::string& worker, uint64_t sequence) {
  if (worker.empty()) {
    return Invalid("worker must be an id that tells your parcels from other workers'");
  }
  RETURN_IF_ERROR(CheckId(worker, "worker"));
  return sequence > 0 ? absl::OkStatus() : Invalid("sequence is 0, but parcels count from 1");
}

absl::StatusOr<Parcel> ReadParcelLabel(const Agent& agent,
                                       const v1::SubmitRolloutsRequest& request) {
  RETURN_IF_ERROR(CheckParcelName(request.worker(), request.sequence()));
  RETURN_IF_ERROR(CheckNotNegative(request.version(), "version"));
  if (request.batches().empty()) return Invalid("batches is empty");
  if (request.batches_size() > Parcel::kMaxBatches) {
    return TooLarge("batches has ", request.batches_size(), " entries, but a parcel takes at most ",
                    Parcel::kMaxBatches);
  }
  int64_t transitions = 0;
  for (int place = 0; const v1::Trajectories& batch : request.batches()) {
    if (batch.lane_count() < 1 || batch.steps() < 1) {
      return Invalid("batches[", place, "] has a lane_count of ", batch.lane_count(), " and ",
                     batch.steps(), " steps, but each must be at least 1");
    }
    transitions += int64_t{batch.lane_count()} * batch.steps();
    if (transitions > Parcel::kMaxTransitions) {
      return TooLarge("a parcel takes at most ", Parcel::kMaxTransitions, " transitions");
    }
    ++place;
  }
  return Parcel{.spaces = agent.spaces(),
                .worker = request.worker(),
                .sequence = request.sequence(),
                .version = request.version(),
                .continues = request.continues(),
                .transitions = static_cast<int32_t>(transitions)};
}

absl::Status ReadParcelBatches(const Agent& agent, const v1::SubmitRolloutsRequest& request,
                               Parcel& parcel) {
  for (const v1::Trajectories& message : request.batches()) {
    const absl::Status status =
        ReadTrajectories(agent, message, parcel.batches.emplace_back(agent.spaces()));
    if (!status.ok()) {
      return Annotate(status, absl::StrCat("batches[", parcel.batches.size() - 1, "]"));
    }
  }
  return absl::OkStatus();
}

}  // namespace rlserve
