#include "server/services/agents/read_transitions.h"

#include <algorithm>
#include <limits>

#include "absl/container/fixed_array.h"
#include "core/status.h"
#include "core/wire.h"
#include "rlserve/v1/agent_service.pb.h"
#include "server/hosting/agent/agent.h"

namespace rlserve {
namespace {

absl::Status ReadProbabilities(const v1::Tensor& tensor, Transitions& rows) {
  if (IsAbsent(tensor)) return absl::OkStatus();
  RETURN_IF_ERROR(
      ReadArray(tensor, "behavior_probabilities", rows.rows(), rows.behavior_probabilities));
  return CheckProbabilities(rows.behavior_probabilities, rows.actions.space());
}

}  // namespace

absl::Status CheckLegal(const Batch& actions, const Masks& masks, std::span<const uint8_t> exempt,
                        absl::string_view prefix) {
  for (int row = 0; row < actions.rows() && !masks.empty(); ++row) {
    if ((!exempt.empty() && exempt[row]) || IsLegal(actions, row, masks.row(row))) continue;
    return Invalid(prefix, "actions[", row, "] is ruled out by ", prefix, "masks[", row,
                   "]; true means legal");
  }
  return absl::OkStatus();
}

absl::Status CheckProbabilities(std::span<const double> probabilities, const Space& action_space) {
  const bool is_density = std::ranges::any_of(action_space.leaves(), IsReal, &Space::Leaf::dtype);
  // Rounding may leave a certain action a little above 1.
  const double most = is_density ? std::numeric_limits<double>::max() : 1 + 1e-6;
  for (int row = 0; const double probability : probabilities) {
    if (!(probability > 0 && probability <= most)) {
      return Invalid("behavior_probabilities[", row, "] is ", probability, ", but must be above 0",
                     is_density ? " and finite" : " and at most 1");
    }
    ++row;
  }
  return absl::OkStatus();
}

bool IsLegal(const Batch& actions, int row, std::span<const uint8_t> mask) {
  const Space& space = actions.space();
  absl::FixedArray<double> numbers(space.size());
  actions.Read(row, {numbers.data(), numbers.size()});
  bool allowed = true;
  ForEachChoice(space, mask, [&](int i, std::span<const uint8_t> legal) {
    allowed &= legal[static_cast<size_t>(numbers[i] - space.low()[i])] != 0;
  });
  return allowed;
}

absl::Status CheckLength(int length, absl::string_view field, int rows) {
  if (length == 0 || length == rows) return absl::OkStatus();
  return Invalid(field, " has ", length, " entries, but there are ", rows, " rows");
}

absl::StatusOr<Transitions> ReadTransitions(const Agent& agent, const v1::UpdateRequest& request) {
  const std::string& owner = agent.name();
  const Spaces& spaces = agent.spaces();
  const Space& action_space = spaces.action;
  Transitions rows(spaces);
  RETURN_IF_ERROR(
      ReadBatch(request.observations(), "observations", owner, kAnyRows, rows.observations));
  const int count = rows.observations.rows();
  RETURN_IF_ERROR(ReadBatch(request.actions(), "actions", owner, count, rows.actions));
  RETURN_IF_ERROR(ReadArray(request.rewards(), "rewards", count, rows.rewards));
  RETURN_IF_ERROR(ReadBatch(request.next_observations(), "next_observations", owner, count,
                            rows.next_observations));
  RETURN_IF_ERROR(ReadFlags(request.terminated(), "terminated", count, rows.terminated));
  RETURN_IF_ERROR(ReadFlags(request.truncated(), "truncated", count, rows.truncated));
  RETURN_IF_ERROR(ReadMasks(request.masks(), "masks", action_space, count, {}, rows.masks));
  RETURN_IF_ERROR(ReadMasks(request.next_masks(), "next_masks", action_space, count,
                            rows.terminated, rows.next_masks));
  RETURN_IF_ERROR(CheckLegal(rows.actions, rows.masks, {}, ""));
  // Such a learner's target looks at every next action, and would count the illegal ones.
  if (agent.traits().off_policy && agent.blueprint().discount() > 0 && !rows.masks.empty() &&
      rows.next_masks.empty() && std::ranges::count(rows.terminated, 0) > 0) {
    return Invalid("with masks, ", owner, " also needs next_masks, unless every row is terminated");
  }
  if (!request.next_actions().empty()) {
    RETURN_IF_ERROR(
        ReadBatch(request.next_actions(), "next_actions", owner, count, rows.next_actions));
    RETURN_IF_ERROR(CheckLegal(rows.next_actions, rows.next_masks, rows.terminated, "next_"));
  }
  RETURN_IF_ERROR(ReadProbabilities(request.behavior_probabilities(), rows));
  RETURN_IF_ERROR(CheckLength(request.lanes_size(), "lanes", count));
  RETURN_IF_ERROR(CheckLength(request.decision_ids_size(), "decision_ids", count));
  return rows;
}

}  // namespace rlserve
