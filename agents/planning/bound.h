// Proven bounds on the distance from the exact values, rounding included. docs/planning.md has the
// proofs.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "agents/planning/budget.h"
#include "agents/planning/problem.h"
#include "agents/planning/sweep.h"

namespace rlserve::planning {

struct Interval {
  double width() const { return high - low; }

  double low;
  double high;
};

// For a problem that contracts: what all further sweeps would add to each value, after one that
// made `change`. These are the bounds of MacQueen (1966) and Porteus (1971).
Interval Remainder(const Problem& problem, const Change& change);

// A proven bound on the expected length of an episode from each state of a chain, halved; or
// nothing if episodes are endless or too long to count.
absl::StatusOr<std::optional<std::vector<double>>> ExpectedSteps(const Problem& chain,
                                                                 Budget& budget);

// For a problem without free loops: how far `values` can be from both the optimal values and those
// of `policy`. Nothing if choices that look optimal can keep an episode going too long to count.
absl::StatusOr<std::optional<double>> EpisodicBound(const Problem& problem,
                                                    std::span<const double> values,
                                                    std::vector<int32_t> policy, Budget& budget);

}  // namespace rlserve::planning
