// What hosting sees of a league.
#pragma once

#include <cstdint>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "agents/games/game_learner.h"
#include "agents/league/lineup.h"
#include "agents/league/standings.h"

namespace rlserve {

struct LeagueRound {
  // The moves that were learned from, and those of them that no worker brought.
  int64_t steps = 0;
  int64_t own_steps = 0;
  // What the members played for it.
  int64_t games = 0;
  int64_t moves = 0;
  bool dropped = false;
};

// A learner of games that needs no search, and so plays them where it learns. The updates that fall
// due are those of imitation; workers' games wait for a round.
class LeagueLearner : public GameLearner {
 public:
  // Each member makes an update. Its errors are those of Learner::Learn. Several threads may ask
  // `stopped`, which must stay true once it is. The round is then dropped, and the next plays it
  // again.
  virtual absl::StatusOr<LeagueRound> PlayRound(absl::FunctionRef<bool()> stopped) = 0;

  // Any thread: the latest of each that it has published.
  virtual Lineup lineup() const = 0;
  virtual Standings standings() const = 0;
};

// Null if `learner` is, or is not a league.
inline const LeagueLearner* AsLeague(const GameLearner* learner) {
  return dynamic_cast<const LeagueLearner*>(learner);
}

}  // namespace rlserve
