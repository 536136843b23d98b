// Playing games between networks, with no search.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "absl/functional/function_ref.h"
#include "agents/games/game_record.h"
#include "agents/league/playbook.h"
#include "core/random.h"

namespace rlserve {

struct Turn {
  // Its number in the court's playbook, or kNotOwn if chance or the opponent moved.
  int32_t view = kNotOwn;
  Move move = 0;
  int16_t seat = kChance;
  // With which the move was drawn.
  float probability = 1;

  static constexpr int32_t kNotOwn = -1;
};

struct PlayedGame {
  // A seat's payoff less the mean of all, which in a zero-sum game is its payoff.
  double margin() const;

  std::span<const Turn> turns;
  std::span<const double> payoffs;
  // The player's. Against itself, the others are its own too.
  int seat = 0;
};

// Where one player meets its opponents. A game goes on until it needs a view that has not been
// evaluated, and then waits for others to do so too, which gives the networks batches. Once it has
// been used it allocates nothing. Not thread-safe.
class Court {
 public:
  using Spectator = absl::FunctionRef<void(const PlayedGame&)>;

  // `network` must outlive it.
  explicit Court(const ViewNetwork& network);

  // `weights` are the player's until the next call, and must last that long.
  void Begin(std::span<const float> weights) { own_.Begin(weights); }
  // It knows every view of the games that have been shown since Begin.
  const Playbook& playbook() const { return own_; }

  // The player takes each seat in turn, and `opponent` the rest. If that is empty it plays itself.
  // Once `stopped`, it leaves the games that are not finished.
  void Play(
      std::span<const float> opponent, int games, Random& random, Spectator show,
      absl::FunctionRef<bool()> stopped = [] { return false; });
  // Goes through a game that passed CheckRecord. With `all_seats`, every move after the opening is
  // the player's; otherwise those of the seat in `record.league` are.
  void Replay(const GameRecord& record, bool all_seats, Spectator show);

 private:
  struct Table {
    std::unique_ptr<Position> position;
    std::vector<Turn> turns;
    int seat = 0;
  };

  void Reset(Table& table, int seat) const;
  // Returns whether the game is over. If not, it waits for an evaluation.
  bool Advance(Table& table, Playbook& others, Random& random);
  PlayedGame Finish(const Table& table);

  const GameSpec& spec_;
  const std::unique_ptr<const Position> start_;
  Playbook own_;
  Playbook opponent_;
  std::vector<Table> tables_;
  std::vector<Move> moves_;
  std::vector<double> payoffs_;
};

}  // namespace rlserve
