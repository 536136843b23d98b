// The distribution of one number of soft actor-critic's action.
#pragma once

#include <cstddef>
#include <span>

#include "core/random.h"

namespace rlserve {

// The tanh of a normal sample, as a function of its standard noise (Haarnoja et al., 2018).
struct SquashedDraw {
  static constexpr float kMinLogSpread = -20;
  static constexpr float kMaxLogSpread = 2;

  struct Slopes {
    float mean;
    float log_spread;
  };

  // The derivatives of temperature * log_density - value, given that of the value by the action.
  Slopes Differentiate(float temperature, float value_slope) const {
    const float by_sample = 2 * temperature * action - value_slope * (1 - action * action);
    const float by_log_spread = by_sample * offset - temperature;
    // Past its range, a spread may only move back. With no gradient at all it could stay for ever.
    const bool held = by_log_spread > 0 ? log_spread < kMinLogSpread : log_spread > kMaxLogSpread;
    return {by_sample, held ? 0 : by_log_spread};
  }

  float action;  // From -1 to 1.
  float log_density;
  float log_spread;  // As the actor gave it.
  float offset;      // Of the sample from the mean.
};

// Standard normal draws, made a vector at a time, so they differ from Random::Normal's.
void FillWithNormals(Random& random, std::span<float> noise);

// A row of `outputs` is a mean for each control and then the logarithm of each one's spread. A row
// of `noise` and of `draws` has one for each control.
void Squash(std::span<const float> outputs, size_t controls, std::span<const float> noise,
            std::span<SquashedDraw> draws);

}  // namespace rlserve
