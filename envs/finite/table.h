// An environment that is nothing but its table.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "envs/env.h"
#include "envs/finite/mdp.h"
#include "envs/finite/state_map.h"

namespace rlserve {

struct EnvTable {
  Mdp mdp;
  // A row per state. By default, a state shows its number.
  Batch observations = {};
  // Advice, a row per state. By default there are masks only if the states' actions differ, and
  // then an action that a state lacks is an error.
  Masks masks = {};
  // The number by which callers know action 0.
  int first_action = 0;
  // Per choice, or empty: the standard deviation of normal noise on its rewards.
  std::vector<double> reward_noise = {};
  // Whether the info "prob" holds the probability of the last outcome, as in Gymnasium.
  bool shows_probability = false;
  // By default, a graph of the states.
  std::function<Picture(int state)> draw = nullptr;
  // MapStates has the default.
  std::optional<StateMap> map = std::nullopt;
};

// Observations that are consecutive numbers.
Batch NumberedStates(int count, int first = 0);
// Observations that are pairs of numbers from 0, the second varying fastest.
Batch PairedStates(int first_count, int second_count);

// `spec` needs only its id, time limit and pass mark. If the masks would dwarf the table, as when
// every state has actions of its own, the result has a model without them and cannot be stepped.
std::shared_ptr<const Env> MakeTableEnv(EnvSpec spec, EnvTable table);

}  // namespace rlserve
