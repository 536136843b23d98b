// What keeps a planner from running for ever.
#pragma once

#include <cstdint>
#include <functional>
#include <utility>

#include "core/status.h"

namespace rlserve::planning {

// Counts work in visits to one entry of a table, not in time, so that a result is reproducible.
class Budget {
 public:
  Budget(int64_t limit, std::function<bool()> cancelled)
      : limit_(limit), cancelled_(std::move(cancelled)) {}

  int64_t spent() const { return spent_; }

  // RESOURCE_EXHAUSTED past the limit, and CANCELLED once the caller has given up.
  absl::Status Spend(int64_t work) {
    spent_ += work;
    if (spent_ > limit_) {
      return TooLarge("solving needs more than ", limit_, " steps of work; try the automatic ",
                      "method, a lower discount or a larger tolerance");
    }
    if (cancelled_ == nullptr || spent_ < next_poll_) return absl::OkStatus();
    next_poll_ = spent_ + kPollInterval;
    return cancelled_() ? absl::CancelledError("solving was cancelled") : absl::OkStatus();
  }

 private:
  static constexpr int64_t kPollInterval = 1 << 20;

  int64_t limit_;
  std::function<bool()> cancelled_;
  int64_t spent_ = 0;
  int64_t next_poll_ = 0;
};

}  // namespace rlserve::planning
