// The messages of PlanningService.
#pragma once

#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "agents/planning/planner.h"
#include "rlserve/v1/planning_service.pb.h"

namespace rlserve {

// All but the policy.
absl::StatusOr<PlanOptions> ReadPlanOptions(const v1::SolveRequest& request, const Mdp& mdp);

// A probability for each choice of `mdp`, whose actions callers number from `first_action`.
absl::StatusOr<std::vector<double>> ReadGivenPolicy(const v1::GivenPolicy& policy, const Mdp& mdp,
                                                    int first_action);

// Completes `summary` from the MDP and the plan, and gives `send` the answer piece by piece .
// Returns false if `send` did.
bool WriteAnswer(v1::SolveSummary summary, const Mdp& mdp, Plan plan, v1::TensorForm form,
                 absl::FunctionRef<bool(const v1::SolveResponse&)> send);

}  // namespace rlserve
