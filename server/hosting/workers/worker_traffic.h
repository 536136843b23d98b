// How an agent's results, which are games or transitions, have been arriving lately.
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
class WorkerTraffic {
 public:
  using Clock = std::chrono::steady_clock;

  // What "lately" means.
  static constexpr auto kWindow = std::chrono::seconds(30);

  // `rate` names the statistic of their pace, and `results` is how many the agent has so far.
  WorkerTraffic(const char* rate, int64_t results, Clock::time_point now)
      : rate_(rate), started_(now), results_(results) {}

  void HearFrom(const std::string& worker, Clock::time_point now);
  // Workers have sent `results` new ones, whose weights were `lag` versions behind in all.
  void CountLag(int64_t results, int64_t lag, Clock::time_point now);
  // The agent now has this many.
  void CountResults(int64_t results, Clock::time_point now);

  // Adds `workers`, the rate and, if workers have sent results lately, `policy_lag`.
  void Report(Clock::time_point now, Measurements& statistics);

 private:
  struct Second {
    Clock::time_point start;
    int64_t results = 0;
    int64_t lagging_results = 0;
    int64_t lag = 0;
  };

  // Whenever it begins a second, it lets go of what has left the window.
  Second& Current(Clock::time_point now) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const char* const rate_;
  const Clock::time_point started_;
  absl::Mutex mutex_;
  int64_t results_ ABSL_GUARDED_BY(mutex_);
  std::deque<Second> seconds_ ABSL_GUARDED_BY(mutex_);
  absl::flat_hash_map<std::string, Clock::time_point> heard_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace rlserve
