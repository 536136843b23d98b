// Value iteration, policy iteration and what lies between them.
#pragma once

#include <string>

#include "agents/planning/budget.h"
#include "agents/planning/planner.h"
#include "agents/planning/problem.h"

namespace rlserve::planning {

// Solves a problem that was made from `mdp`, without a horizon. Of the plan it fills the values,
// the bound and the counts, and the policy with the problem's choices instead of actions.
absl::StatusOr<Plan> Iterate(const Mdp& mdp, const Problem& problem, const PlanOptions& options,
                             Budget& budget);

// How an error names a state.
std::string StateName(const Mdp& mdp, int state);

}  // namespace rlserve::planning
