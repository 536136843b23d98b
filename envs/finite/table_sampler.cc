#include "envs/finite/table_sampler.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "core/huge_pages.h"
#include "envs/drawing/state_graph.h"

namespace rlserve {
namespace {

bool ActionsDiffer(const Mdp& mdp) {
  for (int state = 0; state < mdp.state_count(); ++state) {
    const int choices = mdp.first_choice[state + 1] - mdp.first_choice[state];
    if (choices != 0 && choices != mdp.action_count) return true;
  }
  return false;
}

// Empty if they would dwarf the table. A terminal state allows everything, since next-step
// autoreset takes an action there and ignores it.
Masks MasksOf(const Mdp& mdp) {
  const size_t width = mdp.action_count;
  const size_t flags = width * mdp.state_count();
  if (flags > std::max(size_t{1} << 26, 64 * mdp.next_states.size())) return {};
  Masks masks = {mdp.action_count, Flags(flags)};
  for (int state = 0; state < mdp.state_count(); ++state) {
    uint8_t* row = &masks.legal[state * width];
    if (mdp.IsTerminal(state)) std::fill_n(row, width, 1);
    for (int choice = mdp.first_choice[state]; choice < mdp.first_choice[state + 1]; ++choice) {
      row[mdp.actions[choice]] = 1;
    }
  }
  return masks;
}

}  // namespace

TableSampler::TableSampler(EnvTable table)
    : reward_noise_(std::move(table.reward_noise)),
      draw_(std::move(table.draw)),
      first_action_(table.first_action),
      shows_probability_(table.shows_probability),
      restricts_actions_(ActionsDiffer(table.mdp)) {
  const Mdp& mdp = table.mdp;
  ReserveHuge(sums_, mdp.probabilities.size());
  sums_.assign(mdp.probabilities.begin(), mdp.probabilities.end());
  for (int choice = 0; choice < mdp.choice_count(); ++choice) {
    const auto first = sums_.begin() + mdp.first_outcome[choice];
    std::partial_sum(first, sums_.begin() + mdp.first_outcome[choice + 1], first);
  }
  double sum = 0;
  for (int state = 0; state < mdp.state_count(); ++state) {
    if (mdp.start[state] == 0) continue;
    start_states_.push_back(state);
    start_sums_.push_back(sum += mdp.start[state]);
  }
  if (table.observations.empty()) table.observations = NumberedStates(mdp.state_count());
  if (restricts_actions_) table.masks = MasksOf(mdp);
  shows_one_number_ = table.observations.space().kind() == Space::Kind::kDiscrete;
  FiniteModel model = {std::move(table.mdp), std::move(table.observations), std::move(table.masks)};
  if (table.map) model.map = std::make_shared<const StateMap>(*std::move(table.map));
  model_ = std::make_shared<const FiniteModel>(std::move(model));
}

EnvSpec TableSampler::Describe(EnvSpec spec) const {
  spec.spaces = {model_->observations.space(),
                 Space::Discrete(model_->mdp.action_count, first_action_)};
  spec.masked = restricts_actions_ || !model_->masks.empty();
  if (shows_probability_) spec.info_keys = {"prob"};
  return spec;
}

bool TableSampler::Valid(const State& state, bool live) const {
  return state.index >= 0 && state.index < model_->mdp.state_count() &&
         !(live && model_->mdp.IsTerminal(state.index)) && state.probability >= 0 &&
         state.probability < 2;
}

Picture TableSampler::Draw(const State& state) const {
  return draw_ ? draw_(state.index) : DrawStateGraph(model_->mdp, state.index);
}

}  // namespace rlserve
