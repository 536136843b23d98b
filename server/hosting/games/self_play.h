// The games that a hosted run plays by itself.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "agents/search/arena.h"

namespace rlserve {

class Agent;
class SearchLearner;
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

  // Makes an update, counting at most `limit` steps, or plays without the agent's lock. Other games
  // arriving, or `out_of_time`, pause a round and deliver what it has finished. After `stopped` it
  // delivers nothing, so that the next run plays the same round as an unbroken one would.
  absl::StatusOr<Progress> Advance(int64_t limit, absl::FunctionRef<bool()> stopped,
                                   absl::FunctionRef<bool()> out_of_time);

 private:
  void Play(absl::FunctionRef<bool()> pause);
  absl::StatusOr<Progress> Deliver();

  Agent& agent_;
  Team& team_;
  // Null for a league, which plays its rounds itself, in a turn at the agent.
  const SearchLearner* const searcher_;
  std::vector<std::unique_ptr<Arena>> arenas_;

  // The round under way. A game is in `finished_`, by its number, until it is delivered.
  uint64_t seed_ = 0;
  std::atomic<int64_t> begun_ = 0;
  std::vector<std::optional<GameRecord>> finished_;
  int64_t undelivered_ = 0;
};

}  // namespace rlserve
