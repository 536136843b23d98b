// Noticing that a learner has diverged, and the policy to go back to.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>

#include "agents/learner.h"

namespace rlserve {

// A learner may not notice divergence until its numbers overflow, and its policy is lost long
// before. So this compares its values with what the rewards could add up to, and now and then keeps
// a copy of a policy that passes. Not thread-safe.
class Watchdog {
 public:
  Watchdog(const Space& observation_space, double discount)
      : horizon_(1 / std::max(1 - discount, 1e-3)), probes_(observation_space) {}

  // Call it before the learner takes these rows.
  void Observe(const Learner& learner, const Transitions& rows);
  // Call it after any learning. An error means that the learner has diverged.
  absl::Status Check(const Learner& learner, int steps);
  // Call it when the learner has stopped, for whatever reason.
  void Engage(const Learner& learner);

  // Null unless the learner has stopped and its own policy is not to be trusted.
  std::shared_ptr<Policy> fallback() const { return engaged_ ? copy_ : nullptr; }
  // The steps behind that policy.
  int64_t fallback_steps() const { return copy_steps_; }

  void Serialize(Archive& archive, const Learner& learner);

 private:
  // The median, over the probes, of the size of the largest value. An outlier among them is no sign
  // of divergence.
  double TypicalValue(const Policy& policy) const;
  void Copy(const Learner& learner);

  double horizon_;
  double possible_value_ = 0;
  int64_t steps_ = 0;
  int64_t checks_ = 0;
  int64_t next_check_ = 0;
  Batch probes_;  // Observations, of which one is replaced for each check.

  std::shared_ptr<Policy> copy_;
  int64_t copy_steps_ = 0;
  double copy_limit_ = 0;  // On values, as it stood when the copy was taken.
  bool engaged_ = false;
};

}  // namespace rlserve
