// A chore on a thread of its own.
#pragma once

#include <functional>
#include <thread>
#include <utility>

#include "absl/synchronization/notification.h"
#include "absl/time/time.h"

namespace rlserve {

// Calls a function at intervals until it is destroyed.
class Periodic {
 public:
  Periodic(absl::Duration interval, std::function<void()> work)
      : thread_([this, interval, work = std::move(work)] {
          while (!stop_.WaitForNotificationWithTimeout(interval)) work();
        }) {}
  ~Periodic() { stop_.Notify(); }

 private:
  absl::Notification stop_;
  std::jthread thread_;
};

}  // namespace rlserve
