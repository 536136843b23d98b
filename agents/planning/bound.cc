#include "agents/planning/bound.h"

#include <algorithm>
#include <cmath>

#include "agents/planning/graph.h"
#include "agents/planning/linear.h"

namespace rlserve::planning {

Interval Remainder(const Problem& problem, const Change& change) {
  const Problem::Precision& precision = problem.precision;
  const double rounding = precision.Rounding(change.magnitude);
  const double shortest = precision.least_weight / (1 - precision.least_weight);
  const double longest = precision.most_weight / (1 - precision.most_weight);
  const double least = change.least - rounding;
  const double most = change.most + rounding;
  return {std::min(least * shortest, least * longest) - rounding,
          std::max(most * shortest, most * longest) + rounding};
}

absl::StatusOr<std::optional<std::vector<double>>> ExpectedSteps(const Problem& chain,
                                                                 Budget& budget) {
  if (!RecurrentStates(chain).empty()) return std::nullopt;
  const std::vector<double> ones(chain.state_count(), 1);
  std::vector<double> steps = ones;
  const absl::Status solved = SolveChain(chain, ones, LinearMethod::kFastest, budget, steps);
  if (solved == IllConditioned()) return std::nullopt;
  RETURN_IF_ERROR(solved);
  const double rounding = chain.precision.relative * Magnitude(steps);
  for (int state : chain.states()) {
    const double fall = steps[state] - chain.Expect(state, steps) - rounding;
    if (steps[state] <= 0 || fall < 0.5) return std::nullopt;
  }
  return steps;
}

// With `steps` those of `policy`, values - slack * steps is below the policy's values. The loop
// lengthens `steps` until no choice can improve on values + slack * steps, which is then above the
// optimal values.
absl::StatusOr<std::optional<double>> EpisodicBound(const Problem& problem,
                                                    std::span<const double> values,
                                                    std::vector<int32_t> policy, Budget& budget) {
  std::vector<double> gains = Backups(problem, values, nullptr);
  double residual = 0;
  for (int state : problem.states()) {
    for (int choice : problem.choices(state)) {
      gains[choice] -= values[state];
      residual = std::max(residual, gains[choice]);
    }
    residual = std::max(residual, -gains[policy[state]]);
  }
  const double rounding = problem.precision.Rounding(Magnitude(values) + residual);
  const double slack = 2.001 * (residual + rounding);

  constexpr int kMaxRounds = 200;
  Problem chain;
  double longest = 0;
  for (int round = 0; round < kMaxRounds; ++round) {
    RETURN_IF_ERROR(budget.Spend(problem.size()));
    Restrict(problem, policy, chain);
    ASSIGN_OR_RETURN(const std::optional<std::vector<double>> steps, ExpectedSteps(chain, budget));
    if (!steps) break;
    longest = std::max(longest, Magnitude(*steps));
    bool proven = true;
    for (int state : problem.states()) {
      double worst = 0;
      for (int choice : problem.choices(state)) {
        const double fall =
            (*steps)[state] - problem.Expect(choice, *steps) - problem.precision.relative * longest;
        const double excess = gains[choice] + rounding - slack * fall;
        if (excess <= worst) continue;
        worst = excess;
        policy[state] = choice;
        proven = false;
      }
    }
    if (proven) return slack * longest;
  }
  return std::nullopt;
}

}  // namespace rlserve::planning
