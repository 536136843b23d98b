// The runs of one server.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/synchronization/mutex.h"
#include "server/hosting/run.h"

namespace rlserve {

// The latest run of each agent. Thread-safe.
class Runs {
 public:
  // Calls `start` unless the agent has a run under way, or the server too many.
  absl::StatusOr<std::shared_ptr<Run>> Add(
      const std::string& agent, absl::FunctionRef<absl::StatusOr<std::shared_ptr<Run>>()> start);

  absl::StatusOr<std::shared_ptr<Run>> Find(const std::string& agent) const;
  std::vector<std::shared_ptr<Run>> All() const;

  // Stops and forgets the agent's run, if it has one.
  void Remove(const std::string& agent);
  // Stops them all, waits for their saves, and refuses any more.
  void Close();

 private:
  // Starting a run may wait for its agent, so it has a lock apart from that of the lookups.
  absl::Mutex start_mutex_;
  bool closed_ ABSL_GUARDED_BY(start_mutex_) = false;
  mutable absl::Mutex mutex_;
  std::map<std::string, std::shared_ptr<Run>> runs_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace rlserve
