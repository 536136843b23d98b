#include "agents/planning/occupancy.h"

#include <algorithm>

#include "agents/planning/graph.h"
#include "agents/planning/linear.h"

namespace rlserve::planning {

// Visits obey the equations of the values with every outcome reversed, and the start for a reward.
absl::StatusOr<std::vector<double>> Visits(const Problem& chain, std::span<const double> start,
                                           Budget& budget) {
  Flags recurs(chain.state_count());
  for (int state : RecurrentStates(chain)) recurs[state] = 1;
  const Arrivals arrivals(chain);
  Problem reversed;
  for (int state : chain.states()) {
    for (int arrival : arrivals.at(state)) {
      const int source = arrivals.choices[arrival];
      if (!recurs[source]) reversed.AddOutcome(source, arrivals.weights[arrival]);
    }
    reversed.EndChoice(start[state], true);
    reversed.EndState();
  }
  std::vector<double> visits(start.size());
  RETURN_IF_ERROR(SolveChain(reversed, start, LinearMethod::kFastest, budget, visits));
  for (double& count : visits) count = std::max(count, 0.0);
  return visits;
}

}  // namespace rlserve::planning
