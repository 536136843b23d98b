// Turning a policy's decisions into experience, as hosted runs and workers both do.
#pragma once

#include "absl/status/status.h"
#include "agents/transitions.h"
#include "core/policy.h"
#include "envs/env.h"

namespace rlserve {

// Steps `envs`, which have same-step autoreset, with the `decisions` that answered `timestep`'s
// observations. It fills every column of `step` but its lanes, and flags in `starts` the lanes that
// now begin an episode. It uses up the decisions, and of `timestep` leaves only the observations.
absl::Status StepLanes(VectorEnv& envs, Decisions& decisions, Timestep& timestep, Transitions& step,
                       Flags& starts);

}  // namespace rlserve
