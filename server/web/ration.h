// Keeps those who watch from taking the machine.
#pragma once

#include <atomic>
#include <chrono>
#include <memory>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "server/metrics/counters.h"

namespace rlserve {

// A few places for requests, and a share of one core for all their work together. Thread-safe.
class Ration {
 public:
  struct Terms {
    int places = 0;
    double share = 0;
    // The processor seconds that can be saved up.
    double burst = 0;
    // The longest that work waits for the share to catch up.
    absl::Duration patience;
  };

  explicit Ration(Terms terms) : terms_(terms) {}

  // A place is taken until the result is destroyed. RESOURCE_EXHAUSTED if none is free.
  absl::StatusOr<std::shared_ptr<Contribution>> Enter();
  // Runs `work` once earlier work has been paid for, and charges the processor time that it takes.
  // RESOURCE_EXHAUSTED at once if the wait would be too long.
  absl::Status Spend(absl::FunctionRef<absl::Status()> work);

  // Ends the waits, and refuses all further work.
  void Close();
  bool closed() const { return closed_; }
  // UNAVAILABLE once it is closed.
  absl::Status CheckOpen() const;

 private:
  using Clock = std::chrono::steady_clock;

  absl::Status AwaitCredit();

  const Terms terms_;
  Counter taken_ = 0;
  absl::Mutex mutex_;
  // When the work so far will have been paid for.
  Clock::time_point paid_ ABSL_GUARDED_BY(mutex_);
  std::atomic<bool> closed_ = false;  // Set under the lock.
};

}  // namespace rlserve
