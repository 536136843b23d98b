// Learning that a real-time stream does not wait for.
#pragma once

#include <cstdint>
#include <deque>
#include <thread>
#include <vector>

#include "absl/synchronization/mutex.h"
#include "server/hosting/agent.h"

namespace rlserve {

// The most transitions that may be held back from a learner in one place.
int64_t MaxQueuedRows(const Spaces& spaces);

// What one request of a stream brings to the inbox.
struct Delivery {
  // If `agent` begins to close during a long one, the rest is dropped, with UNAVAILABLE.
  absl::Status To(const Agent& agent, Inbox& inbox) const;

  Transitions transitions;
  // Lanes whose episodes were abandoned. None of them is in `transitions`.
  std::vector<int32_t> cuts;
};

// A bounded queue that a thread of its own empties into an agent's inbox. Thread-safe.
class Backlog {
 public:
  explicit Backlog(Agent& agent) : agent_(agent), thread_([this] { Drain(); }) {}
  // Waits until everything has been learned, unless the agent is closing.
  ~Backlog();

  // RESOURCE_EXHAUSTED while it is full. Once the learner has stopped, the reason.
  absl::Status Admits() const;
  void Post(const Delivery& delivery);

 private:
  void Drain();

  Agent& agent_;
  mutable absl::Mutex mutex_;
  std::deque<Delivery> queue_ ABSL_GUARDED_BY(mutex_);
  int64_t rows_ ABSL_GUARDED_BY(mutex_) = 0;
  bool ending_ ABSL_GUARDED_BY(mutex_) = false;
  absl::Status failure_ ABSL_GUARDED_BY(mutex_);
  std::jthread thread_;
};

}  // namespace rlserve
