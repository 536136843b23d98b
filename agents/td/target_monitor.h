// Watching the targets that a learner moves toward.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <utility>

#include "core/archive.h"

namespace rlserve {

// Counts updates, averages their squared errors, and notices divergence: a target or an estimate
// far larger than the rewards could ever add up to.
class TargetMonitor {
 public:
  explicit TargetMonitor(double discount) : horizon_(1 / std::max(1 - discount, 1e-6)) {}

  // Declares that a true value may be as large as this.
  void AllowValue(double value) {
    limit_ = std::max(limit_, std::min(kMargin * std::abs(value), kLargestTarget));
  }
  void AllowReward(double reward) { AllowValue(reward * horizon_); }

  // Steps that overshoot blow up an estimate even if its targets never bootstrap. The margin is
  // wider, since a sound one may be extrapolating.
  void Watch(double estimate) { diverged_ |= !(std::abs(estimate) <= kMargin * kMargin * limit_); }

  // Records an update and returns its error, which is 0 from divergence on.
  double Error(double target, double estimate) {
    if (!(std::abs(target) <= limit_)) [[unlikely]]
      diverged_ = true;
    if (diverged_) [[unlikely]]
      return 0;
    const double error = target - estimate;
    squared_errors_ += error * error;
    if (++updates_ % kWindow == 0) loss_ = std::exchange(squared_errors_, 0) / kWindow;
    return error;
  }

  bool diverged() const { return diverged_; }
  double limit() const { return limit_; }
  int64_t updates() const { return updates_; }
  // The mean squared error of recent updates.
  double loss() const {
    return updates_ >= kWindow ? loss_
                               : squared_errors_ / std::max(static_cast<double>(updates_), 1.0);
  }

  void Serialize(Archive& archive) { archive(limit_, diverged_, updates_, squared_errors_, loss_); }

 private:
  static constexpr int kWindow = 1024;
  static constexpr double kMargin = 1e3;
  static constexpr double kLargestTarget = 1e120;

  double horizon_;  // The most rewards that a return is worth.
  double limit_ = 0;
  bool diverged_ = false;
  int64_t updates_ = 0;
  double squared_errors_ = 0;
  double loss_ = 0;
};

}  // namespace rlserve
