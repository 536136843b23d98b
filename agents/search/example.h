// What a network is taught about one position of a game.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "agents/games/game_record.h"

namespace rlserve {

// Everything is from the side of the seat that is to move.
struct Example {
  // The legal moves, and the share of the policy that each should get.
  std::vector<Move> moves;
  std::vector<float> policy;
  float value = 0;
  // For each cell, 1 if it ends up the mover's, -1 the other's, or 0. Empty if that is not known.
  std::vector<int8_t> owners;
};

// Replays games to make examples of them. Not thread-safe.
class ExampleMaker {
 public:
  // A value is the lambda-return over the values of the searches from there on, and the result.
  // `game` outlives it.
  ExampleMaker(const Game& game, double discount, double lambda);

  // Of the position numbered `index` among the record's, seen through `symmetry`. It also writes
  // that position's observation to `view`.
  void Make(const GameRecord& record, int index, const Symmetry& symmetry, std::span<uint8_t> view,
            Example& example);

 private:
  // These take `position_` at the example, and the last leaves it at the record's end.
  void Observe(const Symmetry& symmetry, std::span<uint8_t> view);
  void SetPolicy(const GameRecord& record, int index, const Symmetry& symmetry, Example& example);
  // Seat 0's.
  double PlayOn(const GameRecord& record, int index);

  const GameSpec& spec_;
  const double discount_;
  const double lambda_;
  std::unique_ptr<Position> start_;
  std::unique_ptr<Position> position_;
  std::vector<Move> moves_;
  std::vector<uint8_t> view_;
  std::vector<int8_t> owners_;
};

}  // namespace rlserve
