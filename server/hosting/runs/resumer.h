// Going on with the runs that were under way when a server stopped.
#pragma once

#include <functional>
#include <set>
#include <string>
#include <thread>

#include "absl/synchronization/mutex.h"
#include "server/store/store.h"

namespace rlserve {

// Loading an agent may take a while, so this works in the background, and calls about runs wait for
// it. Thread-safe.
class Resumer {
 public:
  // Finds the agents that have a RunPlan. Call it before anyone can wait.
  void Survey(const Store& store);
  // Calls `resume` for each in turn. A failure is logged, and stops none of the others.
  void Start(std::function<absl::Status(const std::string& agent)> resume);

  // Returns once that has been tried for one agent, or for all.
  void Await(const std::string& agent) const;
  void AwaitAll() const;

 private:
  mutable absl::Mutex mutex_;
  std::set<std::string> pending_ ABSL_GUARDED_BY(mutex_);
  std::jthread thread_;
};

}  // namespace rlserve
