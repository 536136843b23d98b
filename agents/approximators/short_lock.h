// The lock under which a policy reads, in place, what its learner is changing.
#pragma once

#include <mutex>
#include <shared_mutex>

#include "agents/approximators/approximator.h"

namespace rlserve {

// Readers share it and a writer has it alone. Whoever has many rows to do calls Pause between them,
// which every so often lets a waiting thread go first:
//
//   ShortLock::Writing hold(lock);
//   for (int row = 0; row < rows; ++row, hold.Pause()) ...
class ShortLock {
 public:
  template <class Guard>
  class Hold {
   public:
    explicit Hold(const ShortLock& lock) : lock_(lock), guard_(lock.mutex_, std::defer_lock) {
      Acquire();
    }

    void Pause() {
      if (--rows_left_ > 0) [[likely]]
        return;
      guard_.unlock();
      Acquire();
    }

   private:
    // A plain mutex would let its last holder straight back in, for as long as it had rows. Here it
    // must first pass the turnstile, which a waiting thread is holding.
    void Acquire() {
      const std::lock_guard turn(lock_.turnstile_);
      guard_.lock();
      rows_left_ = lock_.rows_per_turn_;
    }

    const ShortLock& lock_;
    Guard guard_;
    int rows_left_ = 0;
  };
  using Reading = Hold<std::shared_lock<std::shared_mutex>>;
  using Writing = Hold<std::unique_lock<std::shared_mutex>>;

  // A turn lasts some microseconds with an approximator of this kind and its default size.
  explicit ShortLock(Approximator::Kind kind)
      : rows_per_turn_(kind == Approximator::Kind::kTable   ? 256
                       : kind == Approximator::Kind::kTiles ? 16
                                                            : 1) {}

 private:
  const int rows_per_turn_;
  mutable std::mutex turnstile_;
  mutable std::shared_mutex mutex_;
};

}  // namespace rlserve
