// The policy that an agent goes back to if its learner diverges.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>

#include "agents/learner.h"

namespace rlserve {

// A learner notices divergence only when its numbers are far gone, and by then so is its policy.
// So this keeps a copy, now and then, of a policy whose values the rewards could add up to.
// Not thread-safe.
class Fallback {
 public:
  Fallback(const Space& observation_space, double discount)
      : horizon_(1 / std::max(1 - discount, 1e-3)), probes_(observation_space) {}

  // Call it before the learner takes these rows, or with none before it rehearses.
  void Watch(const Learner& learner, const Transitions* rows, int64_t steps);
  // Call it when the learner has stopped.
  void Engage(const Learner& learner);

  // Null unless the learner has stopped and its own policy is not to be trusted.
  std::shared_ptr<Policy> served() const { return engaged_ ? policy_ : nullptr; }
  // The steps behind that policy.
  int64_t steps() const { return steps_; }

  void Serialize(Archive& archive, const Learner& learner);

 private:
  // The size of the largest value at `probes_`; infinite if any is not a number.
  double LargestValue(const Policy& policy) const;

  double horizon_;
  double possible_value_ = 0;
  int64_t next_copy_ = 0;
  Batch probes_;

  std::shared_ptr<Policy> policy_;
  int64_t steps_ = 0;
  double limit_ = 0;  // On values, as it stood when `policy_` was copied.
  bool engaged_ = false;
};

}  // namespace rlserve
