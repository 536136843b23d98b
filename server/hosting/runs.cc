#include "server/hosting/runs.h"

#include <algorithm>

#include "server/log.h"

namespace rlserve {
namespace {

constexpr int kMaxRuns = 256;

bool IsUnderWay(const std::shared_ptr<Run>& run) { return !run->Wait(absl::ZeroDuration()); }

}  // namespace

absl::StatusOr<std::shared_ptr<Run>> Runs::Add(
    const std::string& agent, absl::FunctionRef<absl::StatusOr<std::shared_ptr<Run>>()> start) {
  const absl::MutexLock start_lock(&start_mutex_);
  if (closed_) return absl::UnavailableError("the server is shutting down");
  if (const auto earlier = Find(agent); earlier.ok() && IsUnderWay(*earlier)) {
    return NotNow("the agent ", Quote(agent), " is already training; stop that run first");
  }
  if (std::ranges::count_if(All(), IsUnderWay) >= kMaxRuns) {
    return TooLarge("a server has at most ", kMaxRuns, " runs under way");
  }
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
  absl::ReleasableMutexLock lock(&mutex_);
  const auto entry = runs_.extract(agent);
  lock.Release();
  if (entry.empty()) return;
  entry.mapped()->RequestStop();
  entry.mapped()->Wait(absl::InfiniteDuration());
}

void Runs::Close() {
  const absl::MutexLock start_lock(&start_mutex_);
  closed_ = true;
  for (const std::shared_ptr<Run>& run : All()) run->RequestStop();
  for (const std::shared_ptr<Run>& run : All()) run->Wait(absl::InfiniteDuration());
}

}  // namespace rlserve
