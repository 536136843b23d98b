// The linear equations of a chain.
#pragma once

#include <span>

#include "absl/status/status.h"
#include "agents/planning/budget.h"
#include "agents/planning/problem.h"

namespace rlserve::planning {

enum class LinearMethod : uint8_t {
  kFastest,  // A Krylov method where it converges quickly or the factors would be too large.
  kDirect,   // LU factors only; RESOURCE_EXHAUSTED where they would be too large.
};

// Solves values = rewards + weights * values to working precision, starting from the guess in
// `values`. The chain must have no recurrent states.
absl::Status SolveChain(const Problem& chain, std::span<const double> rewards, LinearMethod method,
                        Budget& budget, std::span<double> values);

// For a problem whose episodes last so long that doubles cannot tell them from endless ones.
absl::Status IllConditioned();

}  // namespace rlserve::planning
