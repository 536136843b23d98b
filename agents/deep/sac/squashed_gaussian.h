// The distribution of one number of soft actor-critic's action.
#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>

#include "agents/policy_gradient/gaussian.h"

namespace rlserve {

// The tanh of a normal sample, as a function of its standard noise (Haarnoja et al., 2018).
class SquashedDraw {
 public:
  static constexpr float kMinLogSpread = -20;
  static constexpr float kMaxLogSpread = 2;

  struct Slopes {
    float mean;
    float log_spread;
  };

  SquashedDraw() = default;
  SquashedDraw(float mean, float log_spread, float noise) : log_spread_(log_spread) {
    log_spread = std::clamp(log_spread, kMinLogSpread, kMaxLogSpread);
    offset_ = std::exp(log_spread) * noise;
    const float sample = mean + offset_;
    // Both tanh and the logarithm of its slope come from this, and stay exact far into the tails.
    const float tail = std::exp(-2 * std::abs(sample));
    action_ = std::copysign((1 - tail) / (1 + tail), sample);
    const float log_slope =
        2 * (std::numbers::ln2_v<float> - std::abs(sample) - std::log(1 + tail));
    log_density_ = static_cast<float>(Gaussian{mean, log_spread}.LogDensityAt(noise)) - log_slope;
  }

  // From -1 to 1.
  float action() const { return action_; }
  float log_density() const { return log_density_; }

  // The derivatives of temperature * log_density - value, given that of the value by the action.
  Slopes Differentiate(float temperature, float value_slope) const {
    const float by_sample = 2 * temperature * action_ - value_slope * (1 - action_ * action_);
    const float by_log_spread = by_sample * offset_ - temperature;
    // Past its range, a spread may only move back. With no gradient at all it could stay for ever.
    const bool held = by_log_spread > 0 ? log_spread_ < kMinLogSpread : log_spread_ > kMaxLogSpread;
    return {by_sample, held ? 0 : by_log_spread};
  }

 private:
  float log_spread_ = 0;
  float offset_ = 0;
  float action_ = 0;
  float log_density_ = 0;
};

}  // namespace rlserve
