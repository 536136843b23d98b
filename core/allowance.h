// How whatever is being made asks for memory, and learns of the limits.
#pragma once

#include "absl/status/status.h"
#include "absl/strings/string_view.h"

namespace rlserve {

class Claim;
struct Limits;

// What is reserved through it stays so for as long as the claim of whoever asked for the thing.
// Use it only while making the thing. A default one has the default limits, and keeps no account.
class Allowance {
 public:
  Allowance() = default;
  explicit Allowance(Claim& memory) : memory_(&memory) {}

  const Limits& limits() const;

  // Call it before allocating. RESOURCE_EXHAUSTED if the budget lacks that much; `what` is the
  // subject of "... needs 2 GiB".
  absl::Status Reserve(double bytes, absl::string_view what) const;

 private:
  Claim* memory_ = nullptr;
};

// What a learner reserves for each parameter: its gradient and moments, and the copies in targets,
// in published and best policies, and in a checkpoint.
inline constexpr double kBytesPerParameter = 64;

}  // namespace rlserve
