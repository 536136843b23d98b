// The update rules of PPO and A2C.
#pragma once

#include <algorithm>

namespace rlserve {

// What a step learns from the one after it.
struct Sequel {
  // The value of the step's next observation, which is 0 after termination.
  double value = 0;
  // The next step's advantage times its importance weight, or 0 if no next step is known.
  double weighted_advantage = 0;
};

// Generalised advantage estimation (Schulman et al., 2016). With importance weights below 1 it is
// V-trace (Espeholt et al., 2018).
constexpr double Advantage(double reward, double value, const Sequel& sequel, double discount,
                           double lambda) {
  return reward + discount * (sequel.value + lambda * sequel.weighted_advantage) - value;
}

// What the policy maximises for one step, and its derivative by the action's log-probability.
struct Gain {
  double value;
  double slope;
};

// A2C (Mnih et al., 2016).
constexpr Gain PlainGain(double log_probability, double advantage) {
  return {log_probability * advantage, advantage};
}

// PPO (Schulman et al., 2017). `ratio` is the action's probability over what it was before the
// update began. Nothing is gained by moving it further than `clip_range` from 1.
constexpr Gain ClippedGain(double ratio, double advantage, double clip_range) {
  const double free = ratio * advantage;
  const double clipped = std::clamp(ratio, 1 - clip_range, 1 + clip_range) * advantage;
  return {std::min(free, clipped), free <= clipped ? free : 0};
}

}  // namespace rlserve
