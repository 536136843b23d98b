// Fitting a critic's outputs to rewards of unknown size.
#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>

#include "agents/deep/q_function.h"
#include "core/archive.h"

namespace rlserve {

// The running mean and variance of a network's targets.
class TargetMoments {
 public:
  // The new targets count for `share` of all.
  void Observe(std::span<const double> targets, double share) {
    const auto count = static_cast<double>(targets.size());
    mean_ += share * (std::reduce(targets.begin(), targets.end()) / count - mean_);
    double squares = 0;
    for (const double target : targets) squares += (target - mean_) * (target - mean_);
    variance_ += share * (squares / count - variance_);
    largest_unit_ = std::max(largest_unit_, Standard().unit);
  }

  ValueUnits Standard() const {
    return {mean_,
            std::max({std::sqrt(variance_), 1e-9 * std::abs(mean_), 1e-3 * largest_unit_, 1e-100})};
  }

  void Serialize(Archive& archive) { archive(mean_, variance_, largest_unit_); }

 private:
  double mean_ = 0;
  double variance_ = 0;
  double largest_unit_ = 0;
};

}  // namespace rlserve
