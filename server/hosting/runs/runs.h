// The runs of one server.
#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/synchronization/mutex.h"
#include "server/hosting/runs/run.h"

namespace rlserve {

// The latest run of each agent. Thread-safe.
class Runs {
 public:
  explicit Runs(const Limits& limits) : limits_(limits) {}

  // Calls `start` unless the agent has a run under way, or the server too many.
  absl::StatusOr<std::shared_ptr<Run>> Add(
      const std::string& agent, absl::FunctionRef<absl::StatusOr<std::shared_ptr<Run>>()> start);

  absl::StatusOr<std::shared_ptr<Run>> Find(const std::string& agent) const;
  std::vector<std::shared_ptr<Run>> All() const;

  // Stops and forgets the agent's run, if it has one.
  void Remove(const std::string& agent);
  // Once the agents are closing: waits for their runs to save, and refuses any more.
  void Close();

 private:
  // Counts the agent among those that are starting, if it may.
  absl::Status Admit(const std::string& agent);

  const Limits& limits_;
  mutable absl::Mutex mutex_;
  std::map<std::string, std::shared_ptr<Run>> runs_ ABSL_GUARDED_BY(mutex_);
  // Starting may wait for a busy agent, so it is done without the lock.
  std::set<std::string> starting_ ABSL_GUARDED_BY(mutex_);
  bool closed_ ABSL_GUARDED_BY(mutex_) = false;
};

}  // namespace rlserve
