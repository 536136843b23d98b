// The whole of a small game, as exact calculations need it.
#pragma once

#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "core/batch.h"
#include "envs/games/game.h"

namespace rlserve {

// A game in sequence form (von Stengel, 1996). A *state* here is an information state: a view in
// which a seat has to move. A *choice* is a move in a state, numbered `state * moves + move`. With
// perfect recall, a seat's last choice stands for all its earlier ones.
struct GameTree {
  // Leduc poker has 9,457.
  static constexpr int kMaxPositions = 100'000;
  static constexpr int32_t kNoChoice = -1;

  struct State {
    int seat;
    // The seat's own last choice, which is in an earlier state.
    int32_t previous = kNoChoice;
  };

  // RESOURCE_EXHAUSTED as soon as it has counted too many positions, and INVALID_ARGUMENT if a
  // seat's view forgets what the seat has seen or done.
  static absl::StatusOr<GameTree> Of(const Game& game);

  int state_count() const { return static_cast<int>(states.size()); }
  int choice_count() const { return state_count() * moves; }
  int ending_count() const { return static_cast<int>(chances.size()); }

  int seats = 0;
  int moves = 0;

  // A row for each state, of all seats together.
  std::vector<State> states = {};
  Batch views = {};
  Masks masks = {};

  // A row for each way in which the game can end.
  std::vector<double> chances = {};        // [endings]: the probability of chance's moves.
  std::vector<int32_t> last_choices = {};  // [endings, seats]
  std::vector<double> payoffs = {};        // [endings, seats]
};

}  // namespace rlserve
