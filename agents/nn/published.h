// Handing a learner's weights to the threads that act.
#pragma once

#include <algorithm>
#include <atomic>
#include <list>
#include <mutex>
#include <utility>

#include "absl/cleanup/cleanup.h"

namespace rlserve {

// The latest copy of a value that one thread replaces and many read. The lock is never held while a
// copy is made or used, and copies that nobody reads any more are reused.
template <class Value>
class Published {
 public:
  explicit Published(const Value& value) : latest_(&copies_.emplace_back(value)) {}

  void Publish(const Value& value) {
    // Only the latest copy gains readers.
    const auto spare = std::ranges::find_if(
        copies_, [&](const Copy& copy) { return &copy != latest_ && copy.readers == 0; });
    const bool reuses = spare != copies_.end();
    Copy& copy = reuses ? *spare : copies_.emplace_back(value);
    if (reuses) copy.value = value;
    const std::lock_guard lock(mutex_);
    latest_ = &copy;
  }

  // Calls `use` with the latest copy, which does not change meanwhile.
  template <class Use>
  void Read(Use use) const {
    mutex_.lock();
    Copy& copy = *latest_;
    ++copy.readers;
    mutex_.unlock();
    const absl::Cleanup leave = [&] { --copy.readers; };
    use(static_cast<const Value&>(copy.value));
  }

 private:
  struct Copy {
    explicit Copy(Value first) : value(std::move(first)) {}

    Value value;
    std::atomic<int> readers = 0;
  };

  // Only the publishing thread touches the list itself, or changes `latest_`.
  std::list<Copy> copies_;
  mutable std::mutex mutex_;
  Copy* latest_;
};

}  // namespace rlserve
