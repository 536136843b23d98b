#include "envs/finite/mdp_arrays.h"

#include <algorithm>
#include <numeric>

#include "core/huge_pages.h"

namespace rlserve {

void ReserveOutcomes(size_t outcomes, Mdp& mdp) {
  const size_t choices = std::min(outcomes, mdp.start.size() * mdp.action_count);
  ReserveHuge(mdp.actions, choices);
  ReserveHuge(mdp.first_outcome, choices + 1);
  ReserveHuge(mdp.next_states, outcomes);
  ReserveHuge(mdp.probabilities, outcomes);
  ReserveHuge(mdp.rewards, outcomes);
  ReserveHuge(mdp.terminated, outcomes);
}

void CompleteMdp(Mdp& mdp) {
  Flags terminal(mdp.state_count());
  for (int state = 0; state < mdp.state_count(); ++state) terminal[state] = mdp.IsTerminal(state);
  if (std::ranges::count(terminal, 1) > 0) {
    for (size_t i = 0; i < mdp.next_states.size(); ++i) {
      mdp.terminated[i] |= terminal[mdp.next_states[i]];
    }
  }

  if (std::ranges::max(mdp.start) == 0) {
    for (int state = 0; state < mdp.state_count(); ++state) mdp.start[state] = !terminal[state];
  }
  const double total = std::accumulate(mdp.start.begin(), mdp.start.end(), 0.0);
  for (double& weight : mdp.start) weight /= total;
}

}  // namespace rlserve
