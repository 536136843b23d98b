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

// `owner` is who takes them, for errors to name. The rows get no lanes.
absl::StatusOr<Transitions> ReadTransitions(absl::string_view owner, const Spaces& spaces,
                                            const v1::UpdateRequest& request);

// A list beside `rows` rows must have as many entries, or none.
absl::Status CheckLength(int length, absl::string_view field, int rows);

bool IsLegal(const Batch& actions, int row, std::span<const uint8_t> mask);

}  // namespace rlserve
