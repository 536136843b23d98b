// Where a policy spends its time.
#pragma once

#include <span>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "agents/planning/budget.h"
#include "agents/planning/problem.h"

namespace rlserve::planning {

// The expected discounted visits to each state of a chain. Entering a loop that never ends counts
// as one last visit.
absl::StatusOr<std::vector<double>> Visits(const Problem& chain, std::span<const double> start,
                                           Budget& budget);

// The same within `horizon` steps, for the policy that takes `choose(step, state)`.
template <class Choose>
absl::StatusOr<std::vector<double>> VisitsWithin(int horizon, const Problem& problem, Choose choose,
                                                 std::span<const double> start, Budget& budget) {
  std::vector<double> visits(start.size());
  std::vector<double> present(start.begin(), start.end());
  std::vector<double> next(start.size());
  // What is left when this little is still going cannot show in a double.
  constexpr double kNegligible = 1e-25;
  double going = 1;
  for (int step = 0; step < horizon && going > kNegligible; ++step) {
    going = 0;
    int64_t work = problem.state_count();
    for (int state : problem.states()) {
      const double mass = std::exchange(present[state], 0);
      if (mass == 0) continue;
      visits[state] += mass;
      going += mass;
      for (int outcome : problem.outcomes(choose(step, state))) {
        next[problem.next_states[outcome]] += mass * problem.weights[outcome];
        ++work;
      }
    }
    present.swap(next);
    RETURN_IF_ERROR(budget.Spend(work));
  }
  return visits;
}

// For VisitsWithin on a chain.
inline constexpr auto kOnlyChoice = [](int /*step*/, int state) { return state; };

}  // namespace rlserve::planning
