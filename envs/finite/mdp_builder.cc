#include "envs/finite/mdp_builder.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "core/huge_pages.h"
#include "core/limits.h"
#include "core/status.h"

namespace rlserve {

// While building, `first_choice` and `first_outcome` lack their closing entries.
MdpBuilder::MdpBuilder(int state_count, int action_count) {
  mdp_.action_count = action_count;
  mdp_.start.resize(state_count);
  mdp_.first_choice.clear();
  mdp_.first_outcome.clear();
}

void MdpBuilder::Reserve(size_t outcomes) {
  const size_t choices = std::min(outcomes, mdp_.start.size() * mdp_.action_count);
  ReserveHuge(mdp_.actions, choices);
  ReserveHuge(mdp_.first_outcome, choices + 1);
  ReserveHuge(mdp_.next_states, outcomes);
  ReserveHuge(mdp_.probabilities, outcomes);
  ReserveHuge(mdp_.rewards, outcomes);
  ReserveHuge(mdp_.terminated, outcomes);
}

void MdpBuilder::BeginChoice(int state, int action) {
  while (mdp_.first_choice.size() <= state) mdp_.first_choice.push_back(mdp_.choice_count());
  mdp_.actions.push_back(action);
  mdp_.first_outcome.push_back(static_cast<int32_t>(mdp_.next_states.size()));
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

absl::Status AdmitOutcomes(double admitted, double wanted, Allowance allowance) {
  // With its share of what the table and a sampler keep for each choice and state.
  constexpr double kBytesPerOutcome = 40;
  if (wanted <= admitted) return absl::OkStatus();
  RETURN_IF_ERROR(allowance.limits().Check(&Limits::planner_outcomes, wanted,
                                           "the number of entries in the table"));
  return allowance.Reserve(kBytesPerOutcome * (wanted - admitted), "the table");
}

}  // namespace rlserve
