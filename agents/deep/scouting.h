// Exploration for as long as there is nothing to learn from.
#pragma once

#include <cstdint>
#include <optional>

#include "agents/deep/q_function.h"
#include "agents/deep/scout_turns.h"

namespace rlserve {

// While every step pays the same and none terminates, all actions are worth the same, and
// epsilon-greedy dithers on the spot. A network with random weights, a scout, at least acts alike
// in like states, so it travels. Scouts take turns with the learned values in guiding exploration
// until enough has happened, which in most problems is before the first turn.
class Scouting {
 public:
  explicit Scouting(int turn_steps) : turns_(turn_steps) {}

  // Returns whether `scout()` changed. A new one is a miniature of `model`.
  bool Observe(const Transitions& transitions, int row, const QFunction& model, Random& random);

  const std::optional<QFunction>& scout() const { return scout_; }

  void Serialize(Archive& archive, const QFunction& model);

 private:
  ScoutTurns turns_;
  int64_t events_ = 0;  // Terminations and changes of reward.
  double last_reward_ = 0;
  std::optional<QFunction> scout_;
};

void SerializeScout(std::optional<QFunction>& scout, const QFunction& model, Archive& archive);

}  // namespace rlserve
