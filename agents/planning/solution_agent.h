// The algorithm `solution`: tables that serve a planner's answer.
#pragma once

#include <span>

#include "agents/learner.h"
#include "agents/planning/planner.h"

namespace rlserve {

inline constexpr char kSolutionAlgorithm[] = "solution";

// Gives a new learner of that algorithm the values and the policy of `plan`, or `given_policy` if
// that is what was evaluated. `observations` has a row for each state. INVALID_ARGUMENT if the
// policy tells apart states that look alike.
absl::Status LoadSolution(const Mdp& mdp, const Batch& observations, const Plan& plan,
                          std::span<const double> given_policy, Learner& learner);

}  // namespace rlserve
