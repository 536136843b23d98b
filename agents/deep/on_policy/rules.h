// The update rules of PPO, A2C and IMPALA.
#pragma once

#include <algorithm>

namespace rlserve {

// What a step learns from the one after it.
struct Sequel {
  // The value of the step's next observation, which is 0 after termination.
  double value = 0;
  // The next step's correction, or 0 if no next step is known.
  double correction = 0;
};

// How much a step counts, given its action's probability now over that when it was chosen.
struct Importance {
  static constexpr Importance Of(double ratio, double max_weight, double max_trace_weight) {
    return {std::min(ratio, max_weight), std::min({ratio, max_weight, max_trace_weight})};
  }

  double weight = 1;  // Of its own error: the paper's rho.
  double trace = 1;   // Of the errors after it: the paper's c, without lambda.
};

struct Appraisal {
  // Of the step's action. The policy follows this times the importance weight.
  double advantage;
  // The target for the value of its observation, less that value.
  double correction;
};

// V-trace (Espeholt et al., 2018), a step at a time from the last. With weights of 1 it is
// generalised advantage estimation (Schulman et al., 2016), and with a lambda of 1 as well, the
// n-step return.
constexpr Appraisal VTrace(double reward, double value, const Sequel& sequel,
                           const Importance& importance, double discount, double lambda) {
  const double error = reward + discount * sequel.value - value;
  const double advantage = reward + discount * (sequel.value + lambda * sequel.correction) - value;
  return {advantage, importance.trace * advantage + (importance.weight - importance.trace) * error};
}

// The advantage that the policy follows. Limiting the weights biases it: where the critic is too
// high, the policy is pushed ever further from the one that acted. The anchor pulls the other way,
// like the policy cloning of Rolnick et al. (2019), and is nothing when the two agree.
constexpr double WeightedAdvantage(double advantage, double weight, double anchor) {
  return weight * advantage + anchor * (1 - weight);
}

// What the policy maximises for one step, and its derivative by the action's log-probability.
struct Gain {
  double value;
  double slope;
};

// A2C (Mnih et al., 2016) and IMPALA.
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
