// Small MDPs for the planners' tests, and a slow, obvious way to solve them.
#pragma once

#include <algorithm>
#include <vector>

#include "core/random.h"
#include "envs/finite/mdp.h"

namespace rlserve::tables {

inline constexpr int kEnd = -1;

struct Move {
  int next_state;
  double reward = 0;
  double probability = 1;
};
using Action = std::vector<Move>;
using State = std::vector<Action>;

// Episodes start in state 0.
inline Mdp Table(const std::vector<State>& states) {
  Mdp mdp;
  for (const State& state : states) {
    int action = 0;
    for (const Action& moves : state) {
      for (const Move& move : moves) {
        mdp.next_states.push_back(std::max(move.next_state, 0));
        mdp.probabilities.push_back(move.probability);
        mdp.rewards.push_back(move.reward);
        mdp.terminated.push_back(move.next_state == kEnd || states[move.next_state].empty());
      }
      mdp.actions.push_back(action++);
      mdp.first_outcome.push_back(static_cast<int>(mdp.rewards.size()));
    }
    mdp.action_count = std::max(mdp.action_count, action);
    mdp.first_choice.push_back(mdp.choice_count());
  }
  mdp.start.resize(states.size());
  mdp.start[0] = 1;
  return mdp;
}

// `draw(state)` gives a move, whose probability is ignored.
template <class Draw>
std::vector<State> RandomStates(int count, int actions, int moves, Random& random, Draw draw) {
  std::vector<State> states(count, State(actions));
  for (int state = 0; state < count; ++state) {
    for (Action& action : states[state]) {
      double left = 1;
      for (int move = 1 + static_cast<int>(random.Below(moves)); move > 0; --move) {
        action.push_back(draw(state));
        action.back().probability = move == 1 ? left : left * random.Uniform(0.3, 0.7);
        left -= action.back().probability;
      }
    }
  }
  return states;
}

inline Mdp RandomTable(int count, int actions, int moves, uint64_t seed) {
  Random random(seed);
  return Table(RandomStates(count, actions, moves, random, [&](int /*state*/) {
    return Move{static_cast<int>(random.Below(count)), random.Uniform(-1, 1)};
  }));
}

// The best return within `steps` steps, or that of `policy` if it is given.
inline std::vector<double> Returns(const Mdp& mdp, double discount, int steps,
                                   const std::vector<int>& policy = {}) {
  std::vector<long double> values(mdp.state_count());
  for (std::vector<long double> later; steps > 0 && values != later; --steps) {
    later = values;
    for (int s = 0; s < mdp.state_count(); ++s) {
      bool first = true;
      for (int c = mdp.first_choice[s]; c < mdp.first_choice[s + 1]; ++c) {
        if (!policy.empty() && mdp.actions[c] != policy[s]) continue;
        long double sum = 0;
        long double total = 0;
        for (int o = mdp.first_outcome[c]; o < mdp.first_outcome[c + 1]; ++o) {
          const long double future = mdp.terminated[o] ? 0 : later[mdp.next_states[o]];
          sum += mdp.probabilities[o] * (mdp.rewards[o] + discount * future);
          total += mdp.probabilities[o];
        }
        if (first || sum / total > values[s]) values[s] = sum / total;
        first = false;
      }
    }
  }
  return {values.begin(), values.end()};
}

}  // namespace rlserve::tables
