// How an agent's games have been arriving lately.
#pragma once

#include <chrono>
#include <cstdint>
#include <deque>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/synchronization/mutex.h"
#include "server/store/history.h"

namespace rlserve {

// It is not saved. Thread-safe.
class GameTraffic {
 public:
  using Clock = std::chrono::steady_clock;

  // What "lately" means.
  static constexpr auto kWindow = std::chrono::seconds(30);

  // `games` is how many the agent has so far.
  GameTraffic(int64_t games, Clock::time_point now) : started_(now), games_(games) {}

  void HearFrom(const std::string& worker, Clock::time_point now);
  // Workers have sent `games` new ones, whose weights were `lag` versions behind in all.
  void CountLag(int64_t games, int64_t lag, Clock::time_point now);
  // The agent now has this many, from all sources.
  void CountGames(int64_t games, Clock::time_point now);

  // Adds `workers`, `games_per_second` and, if workers have sent games lately, `policy_lag`.
  void Report(Clock::time_point now, Measurements& statistics);

 private:
  struct Second {
    Clock::time_point start;
    int64_t games = 0;
    int64_t lagging_games = 0;
    int64_t lag = 0;
  };

  // Whenever it begins a second, it lets go of what has left the window.
  Second& Current(Clock::time_point now) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const Clock::time_point started_;
  absl::Mutex mutex_;
  int64_t games_ ABSL_GUARDED_BY(mutex_);
  std::deque<Second> seconds_ ABSL_GUARDED_BY(mutex_);
  absl::flat_hash_map<std::string, Clock::time_point> heard_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace rlserve
