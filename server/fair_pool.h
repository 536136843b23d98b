// The threads that answer requests which may be slow.
#pragma once

#include <deque>
#include <functional>
#include <list>
#include <map>
#include <string>
#include <thread>

#include "absl/synchronization/mutex.h"

namespace rlserve {

// A task waits only for those of its own client: most tasks wait for a learner rather than compute,
// so the pool starts a thread when none is free. An idle thread ends. Thread-safe.
class FairPool {
 public:
  using Task = std::function<void()>;

  explicit FairPool(int threads_per_client, absl::Duration patience = absl::Seconds(10))
      : threads_per_client_(threads_per_client), patience_(patience) {}
  // Finishes every task.
  ~FairPool();

  // A client's tasks start in order.
  void Run(const std::string& client, Task task);
  int threads() const;

 private:
  struct Share {
    int threads = 0;
    std::deque<Task> tasks;
  };
  using Shares = std::map<std::string, Share>;
  using Threads = std::list<std::jthread>;

  void Work(Threads::iterator self);
  // Runs the client's tasks until there are none.
  void Serve(Shares::iterator client) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const int threads_per_client_;
  const absl::Duration patience_;
  mutable absl::Mutex mutex_;
  absl::CondVar wake_;
  Shares shares_ ABSL_GUARDED_BY(mutex_);
  // An entry for each thread that a client has been granted, until one takes it up.
  std::deque<Shares::iterator> granted_ ABSL_GUARDED_BY(mutex_);
  size_t idle_ ABSL_GUARDED_BY(mutex_) = 0;
  bool stopping_ ABSL_GUARDED_BY(mutex_) = false;
  Threads threads_ ABSL_GUARDED_BY(mutex_);
  // The last to have ended, which the next one joins.
  std::jthread ended_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace rlserve
