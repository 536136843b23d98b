// Temporal-difference learning: a target, times a horizon, times an approximator.
#pragma once

#include <memory>

#include "agents/td/value_learner.h"

namespace rlserve {

// How far a target looks before it bootstraps.
struct Horizon {
  int n_step = 1;
  double lambda = 0;
  bool replacing_traces = false;
};

// `num_envs` is for hosted runs; 0 leaves it to the approximator.
absl::StatusOr<std::unique_ptr<Learner>> MakeTdLearner(const ValueOptions& options,
                                                       const Horizon& horizon, const Spaces& spaces,
                                                       int num_envs = 0);

}  // namespace rlserve
