#include "server/hosting/runs/runs.h"

#include <algorithm>

#include "absl/cleanup/cleanup.h"
#include "server/log.h"

namespace rlserve {
namespace {

bool IsUnderWay(const std::shared_ptr<Run>& run) { return !run->Wait(absl::ZeroDuration()); }

}  // namespace

absl::Status Runs::Admit(const std::string& agent) {
  const absl::MutexLock lock(&mutex_);
  if (closed_) return absl::UnavailableError("the server is shutting down");
  const auto earlier = runs_.find(agent);
  if (starting_.contains(agent) || (earlier != runs_.end() && IsUnderWay(earlier->second))) {
    return NotNow("the agent ", Quote(agent), " is already training; stop that run first");
  }
  const size_t others = starting_.size() + std::ranges::count_if(runs_, [](const auto& entry) {
                          return IsUnderWay(entry.second);
                        });
  RETURN_IF_ERROR(limits_.Check(&Limits::runs, static_cast<double>(others + 1),
                                "with this one, the number of runs"));
  starting_.insert(agent);
  return absl::OkStatus();
}

absl::StatusOr<std::shared_ptr<Run>> Runs::Add(
    const std::string& agent, absl::FunctionRef<absl::StatusOr<std::shared_ptr<Run>>()> start) {
  RETURN_IF_ERROR(Admit(agent));
  const absl::Cleanup settle = [&] {
    const absl::MutexLock lock(&mutex_);
    starting_.erase(agent);
  };
  ASSIGN_OR_RETURN(const std::shared_ptr<Run> run, start());
  LogInfo(absl::StrCat("started a run of ", agent));
  const absl::MutexLock lock(&mutex_);
  return runs_[agent] = run;
}

absl::StatusOr<std::shared_ptr<Run>> Runs::Find(const std::string& agent) const {
  const absl::MutexLock lock(&mutex_);
  if (const auto found = runs_.find(agent); found != runs_.end()) return found->second;
  return absl::NotFoundError(
      absl::StrCat("the agent ", Quote(agent), " has had no run on this server"));
}

std::vector<std::shared_ptr<Run>> Runs::All() const {
  const absl::MutexLock lock(&mutex_);
  std::vector<std::shared_ptr<Run>> runs;
  for (const auto& [agent, run] : runs_) runs.push_back(run);
  return runs;
}

void Runs::Remove(const std::string& agent) {
  const auto settled = [&] { return !starting_.contains(agent); };
  absl::ReleasableMutexLock lock(&mutex_, absl::Condition(&settled));
  const auto entry = runs_.extract(agent);
  lock.Release();
  if (entry.empty()) return;
  entry.mapped()->RequestStop();
  entry.mapped()->Wait(absl::InfiniteDuration());
}

void Runs::Close() {
  {
    const auto settled = [this] { return starting_.empty(); };
    const absl::MutexLock lock(&mutex_);
    closed_ = true;
    mutex_.Await(absl::Condition(&settled));
  }
  for (const std::shared_ptr<Run>& run : All()) run->Wait(absl::InfiniteDuration());
}

}  // namespace rlserve
