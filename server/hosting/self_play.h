// The games that a hosted run plays by itself.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "agents/search/arena.h"

namespace rlserve {

class Agent;
class Team;

// Trains an agent that learns from games. Updates that are due come first, whoever's games called
// for them; when there are none, it plays a round. So with many workers it only learns, and with
// none it takes turns. Not thread-safe.
class SelfPlay {
 public:
  struct Progress {
    // The positions whose updates were made.
    int64_t steps = 0;
    // What it played.
    int64_t games = 0;
    int64_t moves = 0;
  };

  SelfPlay(Agent& agent, Team& team);

  // Makes an update, counting at most `limit` steps, or plays a round without the agent's lock. A
  // round that `stop` cuts short is dropped, and is played again by the next run.
  absl::StatusOr<Progress> Advance(int64_t limit, absl::FunctionRef<bool()> stop);

 private:
  // Empty if it was stopped.
  std::vector<GameRecord> PlayRound(int64_t first_game, absl::FunctionRef<bool()> stop);

  Agent& agent_;
  Team& team_;
  std::vector<std::unique_ptr<Arena>> arenas_;
};

}  // namespace rlserve
