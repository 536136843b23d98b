// Loops that pay nothing, which an undiscounted problem must be rid of before it is solved.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "agents/planning/budget.h"
#include "agents/planning/problem.h"

namespace rlserve::planning {

// A free loop is a largest set of states among which one can move at will and for ever, with no
// reward: the top row of FrozenLake, or a gambler who stakes 0. Its states share one value.
// Bellman's equation then has many solutions, and a policy can be greedy for the right one yet
// never leave. Merging each loop into one state, which may also stop with 0, cures both.
struct MergedProblem {
  Problem problem;
  // Per original state: its state in `problem`.
  std::vector<int32_t> states;
  // Per choice of `problem`: the original one. For stopping, that is one which stays in the loop.
  std::vector<int32_t> origins;
  // Per original choice: it stays within a free loop.
  Flags stays;
};

absl::StatusOr<MergedProblem> MergeFreeLoops(const Problem& original, Budget& budget);

// The policy of `original` that earns what `policy` earns in the merged problem: within each loop,
// it walks to the state from which it leaves.
std::vector<int32_t> ExpandPolicy(const Problem& original, const MergedProblem& merged,
                                  std::span<const int32_t> policy);

}  // namespace rlserve::planning
