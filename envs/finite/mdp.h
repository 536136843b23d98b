// A finite Markov decision process as a sparse table.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "core/batch.h"

namespace rlserve {

struct ControlGrid;
struct StateMap;

// How far from 1 a client's probabilities may sum: enough for those that were once float32.
inline constexpr double kSumTolerance = 1e-6;

// p(s', r | s, a) in two levels of compressed rows: a state has choices, one for each action
// available there, and a choice has outcomes. Its size is linear in the outcomes.
struct Mdp {
  int state_count() const { return static_cast<int>(first_choice.size()) - 1; }
  int choice_count() const { return static_cast<int>(actions.size()); }
  bool IsTerminal(int state) const { return first_choice[state] == first_choice[state + 1]; }

  // The choice that takes `action` in `state`, or -1 if there is none.
  int FindChoice(int state, int action) const {
    const int first = first_choice[state];
    const int last = first_choice[state + 1];
    if (last - first == action_count) return first + action;
    const int32_t* found = std::lower_bound(actions.data() + first, actions.data() + last, action);
    const auto choice = static_cast<int>(found - actions.data());
    return choice < last && *found == action ? choice : -1;
  }

  int action_count = 0;

  // The choices of state s are [first_choice[s], first_choice[s + 1]). A state with none is
  // terminal, and every outcome that leads to it is flagged.
  std::vector<int32_t> first_choice = {0};

  // Per choice, with actions ascending within a state. The outcomes of choice c are
  // [first_outcome[c], first_outcome[c + 1]), and their probabilities sum to 1.
  std::vector<int32_t> actions;
  std::vector<int32_t> first_outcome = {0};

  // Per outcome. A next state may repeat within a choice.
  std::vector<int32_t> next_states;
  std::vector<double> probabilities;
  std::vector<double> rewards;
  Flags terminated;  // Nothing is earned afterwards, even if the next state has choices.

  // Per state: the probability that an episode starts there.
  std::vector<double> start;

  // Empty if they go by their numbers.
  std::vector<std::string> state_names;
  std::vector<std::string> action_names;

  // Set if it approximates a continuous-time problem, whose discounting is already in the table.
  std::shared_ptr<const ControlGrid> control_grid;
};

// A finite environment's table, and how each state looks to an agent. Action a of the table is the
// a-th element of the environment's action space.
struct FiniteModel {
  Mdp mdp;
  Batch observations;  // A row per state. Different states may look alike.
  Masks masks;         // A row per state, if the environment is masked.
  // Read it through MapStates, which has defaults.
  std::shared_ptr<const StateMap> map = nullptr;
};

}  // namespace rlserve
