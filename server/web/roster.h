// The page's list of agents.
#pragma once

#include <chrono>
#include <map>
#include <string>
#include <vector>

#include "absl/synchronization/mutex.h"
#include "rlserve/v1/page.pb.h"

namespace rlserve {

struct Host;

// It loads no agent, since that would lock it against other processes. Thread-safe.
class Roster {
 public:
  static constexpr int kMaxEntries = 200;

  explicit Roster(Host& host) : host_(host) {}

  // The `chosen`, and those whose names contain `part`. If there are too many, the chosen come
  // first, then those in training, and then the loaded.
  v1::PageAgents List(const std::vector<std::string>& chosen, const std::string& part);

 private:
  Host& host_;
  absl::Mutex mutex_;
  // What is read from disk is kept for a few seconds.
  std::chrono::steady_clock::time_point expiry_ ABSL_GUARDED_BY(mutex_);
  std::vector<std::string> stored_ ABSL_GUARDED_BY(mutex_);
  std::map<std::string, v1::AgentInfo> saved_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace rlserve
