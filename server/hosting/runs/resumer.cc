#include "server/hosting/runs/resumer.h"

#include "absl/strings/str_cat.h"
#include "server/hosting/guard.h"
#include "server/hosting/runs/run_plan.h"
#include "server/log.h"

namespace rlserve {

void Resumer::Survey(const Store& store) {
  const absl::MutexLock lock(&mutex_);
  for (const std::string& name : store.Names()) {
    if (RunPlan::IsIn(store.FolderOf(name))) pending_.insert(name);
  }
}

void Resumer::Start(std::function<absl::Status(const std::string&)> resume) {
  const absl::MutexLock lock(&mutex_);
  if (pending_.empty()) return;
  thread_ = std::jthread([this, agents = pending_, resume = std::move(resume)] {
    for (const std::string& agent : agents) {
      if (const absl::Status status = GuardMemory([&] { return resume(agent); }); !status.ok()) {
        LogWarning(absl::StrCat("not resuming the run of ", agent, ": ", status.message()));
      }
      const absl::MutexLock done_lock(&mutex_);
      pending_.erase(agent);
    }
  });
}

void Resumer::Await(const std::string& agent) const {
  const auto tried = [&] { return !pending_.contains(agent); };
  const absl::MutexLock lock(&mutex_, absl::Condition(&tried));
}

void Resumer::AwaitAll() const {
  const auto tried = [&] { return pending_.empty(); };
  const absl::MutexLock lock(&mutex_, absl::Condition(&tried));
}

}  // namespace rlserve
