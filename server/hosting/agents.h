// The agents of one server.
#pragma once

#include <atomic>
#include <future>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "absl/synchronization/mutex.h"
#include "server/hosting/agent/agent.h"

namespace rlserve {

// Loads and locks a stored agent on its first use, and keeps it until the server stops.
// Thread-safe; loading one agent holds up only the calls about that one.
class Agents {
 public:
  explicit Agents(const Workshop& workshop) : workshop_(workshop) {}

  // With no name, it takes the first free one of ALGORITHM-ENV, ALGORITHM-ENV-2 and so on.
  absl::StatusOr<std::shared_ptr<Agent>> Create(const std::string& name, Blueprint blueprint,
                                                const Primer& prime = nullptr);
  absl::StatusOr<std::shared_ptr<Agent>> Find(const std::string& name);
  // Null unless it is loaded already.
  std::shared_ptr<Agent> FindLoaded(const std::string& name) const;
  // It also deletes an agent that cannot be loaded.
  absl::Status Delete(const std::string& name);

  std::vector<std::shared_ptr<Agent>> Loaded() const;
  // Of every stored agent. It loads only those that have experience to relearn.
  std::vector<v1::AgentInfo> Summaries();
  // Of one of the store's names. Unless it may `relearn`, it loads nothing, and shows an agent that
  // is not loaded as it was last saved.
  v1::AgentInfo Summarize(const std::string& name, bool relearn);

  // Agent::BeginClosing for them all, and for any that is loaded later.
  void BeginClosing();
  // Tries them all, logs each failure and returns the first. One thread at a time calls these two.
  absl::Status SaveAll();
  // The same, but a save that is held up by a busy agent goes on in the background.
  void BeginSaving();
  // Frees the lanes of writers that have gone silent.
  void ExpireLanes() const;
  void SyncJournals() const;

 private:
  // Runs `work` on the entry for `name`, which is null if it is not loaded, while no one else does.
  absl::Status WithEntry(const std::string& name,
                         absl::FunctionRef<absl::Status(std::shared_ptr<Agent>&)> work);
  absl::StatusOr<std::shared_ptr<Agent>> CreateNamed(const std::string& name, Blueprint blueprint,
                                                     const Primer& prime);
  // Refuses one agent too many.
  absl::Status CountCreation();
  absl::StatusOr<v1::AgentInfo> Summary(const std::string& name, bool relearn);

  const Workshop workshop_;
  Counter creations_ = 0;  // Under way.
  absl::Mutex count_mutex_;
  // The stored agents when they were last listed, and every creation since.
  int64_t count_ ABSL_GUARDED_BY(count_mutex_) = 0;
  absl::Time counted_at_ ABSL_GUARDED_BY(count_mutex_);
  mutable absl::Mutex mutex_;
  std::map<std::string, std::shared_ptr<Agent>> loaded_ ABSL_GUARDED_BY(mutex_);
  std::set<std::string> busy_ ABSL_GUARDED_BY(mutex_);
  std::atomic<bool> closing_ = false;  // Set under the lock.
  std::map<std::shared_ptr<Agent>, std::future<absl::Status>> slow_saves_;
};

}  // namespace rlserve
