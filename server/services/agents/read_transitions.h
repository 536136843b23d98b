// The tensors of an UpdateRequest, as rows that a learner can trust.
#pragma once

#include <cstdint>
#include <span>

#include "absl/status/statusor.h"
#include "agents/transitions.h"

namespace rlserve {
namespace v1 {
class UpdateRequest;
}

class Agent;

// The rows get no lanes.
absl::StatusOr<Transitions> ReadTransitions(const Agent& agent, const v1::UpdateRequest& request);

// A list beside `rows` rows must have as many entries, or none.
absl::Status CheckLength(int length, absl::string_view field, int rows);

bool IsLegal(const Batch& actions, int row, std::span<const uint8_t> mask);
// `exempt` flags the rows whose action does not matter. `prefix` begins the names of both fields.
absl::Status CheckLegal(const Batch& actions, const Masks& masks, std::span<const uint8_t> exempt,
                        absl::string_view prefix);

absl::Status CheckProbabilities(std::span<const double> probabilities, const Space& action_space);

}  // namespace rlserve
