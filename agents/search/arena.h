// Playing many games at once, so that their leaves are evaluated in batches.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "absl/functional/function_ref.h"
#include "agents/games/game_record.h"
#include "agents/search/player.h"

namespace rlserve {

// One game to be played. Its record depends on this alone, and not on the games beside it.
struct GamePlan {
  // The caller's own name for it.
  int64_t number = 0;
  std::array<Player, 2> seats;
  // Legal moves that leave the game unfinished.
  std::vector<Move> opening;
  Random random = Random();
  // Under PUCT, so many moves after the opening are drawn from the search's policy.
  int sampled_moves = 0;
  // Once both seats agree on the winner, the rest is played quickly and its searches are not kept.
  bool may_hurry = false;
};

// Up to `length` random moves, after which the game is not over and the mover cannot win at once.
std::vector<Move> RandomOpening(const Game& game, int length, Random& random);

// One thread's games, with the memory and the evaluation cache that they share. Not thread-safe.
class Arena {
 public:
  explicit Arena(std::shared_ptr<const Game> game);
  ~Arena();

  // Plays the games that `next` gives until it gives none, and hands each to `finished`. It asks
  // `stop` after every batch of leaves, and then leaves the games under way for the next call.
  void Play(absl::FunctionRef<std::optional<GamePlan>()> next,
            absl::FunctionRef<void(int64_t number, GameRecord record)> finished,
            absl::FunctionRef<bool()> stop);
  // Drops the games under way.
  void Clear();

 private:
  struct Parts;
  const std::unique_ptr<Parts> parts_;
};

}  // namespace rlserve
