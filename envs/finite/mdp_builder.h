// Writing a table down, outcome by outcome.
#pragma once

#include <vector>

#include "absl/status/status.h"
#include "core/allowance.h"
#include "envs/finite/mdp.h"

namespace rlserve {

struct Outcome {
  int next_state = 0;
  double probability = 1;
  double reward = 0;
  bool terminated = false;
};

// It trusts its caller; MdpFromProto checks what comes from outside.
class MdpBuilder {
 public:
  MdpBuilder(int state_count, int action_count);

  // Optional: makes room for this many outcomes.
  void Reserve(size_t outcomes);

  // Calls come in order of state, and then of action. An impossible outcome is left out.
  void Add(int state, int action, const Outcome& outcome) {
    if (outcome.probability <= 0) return;
    if (state >= mdp_.first_choice.size() || action != mdp_.actions.back()) {
      BeginChoice(state, action);
    }
    mdp_.next_states.push_back(outcome.next_state);
    mdp_.probabilities.push_back(outcome.probability);
    mdp_.rewards.push_back(outcome.reward);
    mdp_.terminated.push_back(outcome.terminated);
  }

  // Episodes start at states in proportion to their weights: if none is given one, at any state
  // that has outcomes.
  void AddStart(int state, double weight = 1) { mdp_.start[state] += weight; }

  // A state without outcomes is terminal, and this flags the outcomes that lead to it.
  Mdp Build() &&;

 private:
  void BeginChoice(int state, int action);

  Mdp mdp_;
};

// Checks that a table may grow from `admitted` outcomes to `wanted`, and reserves the memory.
absl::Status AdmitOutcomes(double admitted, double wanted, Allowance allowance);

}  // namespace rlserve
