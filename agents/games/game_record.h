// A whole game, as a self-play learner receives it.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "absl/status/status.h"
#include "envs/games/game.h"

namespace rlserve {

class Archive;

// Who played a game for a league. See v1::LeagueGame.
struct LeagueGame {
  void Serialize(Archive& archive);

  int member = 0;
  int64_t opponent = 0;
  int seat = 0;
  std::vector<float> probabilities;
};

struct GameRecord {
  // A game of people or other programs, whose moves are to be imitated.
  bool imitated() const { return values.empty() && !league; }
  // The positions that can be learned from, which follow the opening.
  int positions() const {
    return static_cast<int>(imitated() ? moves.size() - opening : values.size());
  }

  // All but `league`, which whoever may hold one saves.
  void Serialize(Archive& archive);

  std::vector<Move> moves;
  // The first moves, which nobody chose with care.
  int opening = 0;
  // Seat 0's payoff.
  int result = 0;
  // Of the model that played it.
  int64_t version = 0;
  // [positions, the game's moves]: each search's policy, in any unit.
  std::vector<uint16_t> policies;
  // [positions]: each search's value, for the seat that was to move.
  std::vector<float> values;
  std::optional<LeagueGame> league = {};
};

// Replays it. INVALID_ARGUMENT, naming the field, for an illegal move, a policy that is empty or
// favours an illegal move, a wrong length, or a result that is not the game's. An imitated game
// that stops early or ends with a pass is taken at its word, since players resign and agree on dead
// stones. Without a board every game must be finished, and a result of 0 stands for any.
absl::Status CheckRecord(const Game& game, const GameRecord& record);

}  // namespace rlserve
