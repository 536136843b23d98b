// Handing a learner's weights to the threads that act.
#pragma once

#include <list>

#include "absl/base/thread_annotations.h"
#include "absl/synchronization/mutex.h"

namespace rlserve {

// The latest copy of a value that one thread replaces and many read. The lock is never held while a
// copy is made or used, and copies that nobody reads any more are reused.
template <class Value>
class Published {
 public:
  explicit Published(const Value& value) : copies_{{value}}, latest_(&copies_.front()) {}

  void Publish(const Value& value) {
    const auto spare = FindSpare();
    Copy& copy = spare ? *spare : copies_.emplace_back(Copy{value});
    if (spare) copy.value = value;
    absl::MutexLock lock(&mutex_);
    latest_ = &copy;
  }

  // Calls `use` with the latest copy, which does not change meanwhile.
  template <class Use>
  void Read(Use use) const {
    mutex_.Lock();
    Copy& copy = *latest_;
    ++copy.readers;
    mutex_.Unlock();
    use(static_cast<const Value&>(copy.value));
    absl::MutexLock lock(&mutex_);
    --copy.readers;
  }

 private:
  struct Copy {
    Value value;
    int readers = 0;  // Guarded by `mutex_`.
  };

  Copy* FindSpare() {
    absl::MutexLock lock(&mutex_);
    for (Copy& copy : copies_) {
      if (copy.readers == 0 && &copy != latest_) return &copy;
    }
    return nullptr;
  }

  mutable absl::Mutex mutex_;
  std::list<Copy> copies_;  // Only the publishing thread touches the list itself.
  Copy* latest_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace rlserve
