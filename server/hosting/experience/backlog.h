// Learning that real-time streams do not wait for.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <string>
#include <thread>
#include <vector>

#include "absl/synchronization/mutex.h"
#include "server/hosting/experience/streams.h"

namespace rlserve {

class Agent;

// The most transitions that may be held back from a learner in one place.
int64_t MaxQueuedRows(const Spaces& spaces);

// Steps that are in an agent's journal, and that a thread of its own brings to the learner. Once
// the agent is closing, they stay for its last checkpoint. Thread-safe.
class Backlog {
 public:
  explicit Backlog(Agent& agent) : agent_(agent) {}
  ~Backlog();

  // RESOURCE_EXHAUSTED while the stream or the journal is too far ahead. Once the learner has
  // stopped, the reason. It waits for neither the learner nor a save.
  absl::Status Post(Steps& steps);
  // Waits until the stream's steps have been learned, and returns false if they will not be.
  bool Await(uint64_t stream) const;

  // Under the agent's lock: marks the journal for a checkpoint, and adds the steps that come before
  // the mark but are yet to be learned to `entries`.
  int64_t Mark(std::vector<std::string>& entries);

 private:
  void Drain();
  void LearnOldest();

  Agent& agent_;
  mutable absl::Mutex mutex_;
  // Each is taken out under the agent's lock, and is short enough to be learned whole.
  std::deque<Steps> queue_ ABSL_GUARDED_BY(mutex_);
  std::map<uint64_t, int64_t> sizes_ ABSL_GUARDED_BY(mutex_);  // By stream.
  bool wants_room_ ABSL_GUARDED_BY(mutex_) = false;
  bool ended_ ABSL_GUARDED_BY(mutex_) = false;
  absl::Status failure_ ABSL_GUARDED_BY(mutex_);
  std::jthread thread_;  // Started by the first Post.
};

}  // namespace rlserve
