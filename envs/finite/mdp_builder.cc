#include "envs/finite/mdp_builder.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace rlserve {

// While building, `first_choice` and `first_outcome` lack their closing entries.
MdpBuilder::MdpBuilder(int state_count, int action_count) {
  mdp_.action_count = action_count;
  mdp_.start.resize(state_count);
  mdp_.first_choice.clear();
  mdp_.first_outcome.clear();
}

void MdpBuilder::Reserve(size_t outcomes) {
  mdp_.next_states.reserve(outcomes);
  mdp_.probabilities.reserve(outcomes);
  mdp_.rewards.reserve(outcomes);
  mdp_.terminated.reserve(outcomes);
}

void MdpBuilder::Add(int state, int action, const Outcome& outcome) {
  if (outcome.probability <= 0) return;
  if (state >= mdp_.first_choice.size() || action != mdp_.actions.back()) {
    mdp_.first_choice.resize(state + 1, mdp_.choice_count());
    mdp_.actions.push_back(action);
    mdp_.first_outcome.push_back(static_cast<int32_t>(mdp_.next_states.size()));
  }
  mdp_.next_states.push_back(outcome.next_state);
  mdp_.probabilities.push_back(outcome.probability);
  mdp_.rewards.push_back(outcome.reward);
  mdp_.terminated.push_back(outcome.terminated);
}

Mdp MdpBuilder::Build() && {
  mdp_.first_choice.resize(mdp_.start.size() + 1, mdp_.choice_count());
  mdp_.first_outcome.push_back(static_cast<int32_t>(mdp_.next_states.size()));

  Flags terminal(mdp_.state_count());
  for (int state = 0; state < mdp_.state_count(); ++state) terminal[state] = mdp_.IsTerminal(state);
  if (std::ranges::count(terminal, 1) > 0) {
    for (size_t i = 0; i < mdp_.next_states.size(); ++i) {
      mdp_.terminated[i] |= terminal[mdp_.next_states[i]];
    }
  }

  if (std::ranges::max(mdp_.start) == 0) {
    for (int state = 0; state < mdp_.state_count(); ++state) mdp_.start[state] = !terminal[state];
  }
  const double total = std::accumulate(mdp_.start.begin(), mdp_.start.end(), 0.0);
  for (double& weight : mdp_.start) weight /= total;
  return std::move(mdp_);
}

}  // namespace rlserve
