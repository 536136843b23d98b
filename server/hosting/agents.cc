#include "server/hosting/agents.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/time/clock.h"
#include "core/archive.h"
#include "core/wire.h"
#include "server/hosting/guard.h"
#include "server/log.h"

namespace rlserve {
namespace {

// Saves take turns, to bound their memory, unless one lasts longer than this.
constexpr int kPatienceMilliseconds = 1000;

absl::Status SaveAndLog(const std::shared_ptr<Agent>& agent) {
  absl::Status status = agent->Save();
  if (!status.ok()) LogError(std::string(status.message()));
  return status;
}

}  // namespace

absl::Status Agents::WithEntry(const std::string& name,
                               absl::FunctionRef<absl::Status(std::shared_ptr<Agent>&)> work) {
  {
    const auto available = [&] { return !busy_.contains(name); };
    const absl::MutexLock lock(&mutex_, absl::Condition(&available));
    busy_.insert(name);
  }
  std::shared_ptr<Agent> agent = FindLoaded(name);
  absl::Status status = GuardMemory([&] { return work(agent); });
  const absl::MutexLock lock(&mutex_);
  busy_.erase(name);
  loaded_.erase(name);
  if (agent != nullptr) loaded_[name] = agent;
  if (agent != nullptr && closing_) agent->BeginClosing();
  return status;
}

std::shared_ptr<Agent> Agents::FindLoaded(const std::string& name) const {
  const absl::ReaderMutexLock lock(&mutex_);
  const auto found = loaded_.find(name);
  return found == loaded_.end() ? nullptr : found->second;
}

absl::StatusOr<std::shared_ptr<Agent>> Agents::Create(const std::string& name, Blueprint blueprint,
                                                      const Primer& prime) {
  if (!name.empty()) return CreateNamed(name, std::move(blueprint), prime);
  std::string stem = blueprint.algorithm->name;
  if (!blueprint.env_id.empty())
    absl::StrAppend(&stem, "-", absl::AsciiStrToLower(blueprint.env_id));
  stem.resize(std::min<size_t>(stem.size(), 50));
  std::ranges::replace_if(stem, [](char c) { return !absl::ascii_isalnum(c); }, '-');
  const std::vector<std::string> taken = workshop_.store.Names();
  for (int number = 1;; ++number) {
    const std::string candidate = number == 1 ? stem : absl::StrCat(stem, "-", number);
    if (std::ranges::binary_search(taken, candidate)) continue;
    absl::StatusOr<std::shared_ptr<Agent>> agent = CreateNamed(candidate, blueprint, prime);
    if (!absl::IsAlreadyExists(agent.status())) return agent;
  }
}

absl::Status Agents::CountCreation() {
  const Limits& limits = workshop_.quotas.limits;
  const absl::MutexLock lock(&count_mutex_);
  // Listing every time would make creating many agents take quadratic time.
  if (count_ >= limits.agents || absl::Now() - counted_at_ > absl::Seconds(1)) {
    count_ = creations_ - 1;
    count_ += std::ssize(workshop_.store.Names());
    counted_at_ = absl::Now();
  }
  return limits.Check(&Limits::agents, static_cast<double>(++count_),
                      "with this one, the number of agents");
}

absl::StatusOr<std::shared_ptr<Agent>> Agents::CreateNamed(const std::string& name,
                                                           Blueprint blueprint,
                                                           const Primer& prime) {
  const auto lend = [&](const std::string& lender) -> absl::StatusOr<BorrowedPolicy> {
    // Only a stored agent is waited for, so that two being created cannot wait for each other.
    const std::vector<std::string> stored = workshop_.store.Names();
    if (lender == name || !std::ranges::binary_search(stored, lender)) {
      return absl::NotFoundError(
          absl::StrCat("there is no other agent ", Quote(lender), Suggest(lender, stored)));
    }
    ASSIGN_OR_RETURN(const std::shared_ptr<Agent> agent, Find(lender));
    return BorrowedPolicy{lender, agent->blueprint().ToBytes(), SaveToBytes(*agent->Freeze(true))};
  };
  RETURN_IF_ERROR(workshop_.store.CheckFree(name));
  const Contribution creation(creations_);
  RETURN_IF_ERROR(CountCreation());
  std::shared_ptr<Agent> created;
  RETURN_IF_ERROR(WithEntry(name, [&](std::shared_ptr<Agent>& entry) -> absl::Status {
    ASSIGN_OR_RETURN(entry = created,
                     Agent::Create(name, std::move(blueprint), lend, prime, workshop_));
    return absl::OkStatus();
  }));
  LogInfo(absl::StrCat("created the agent ", name));
  return created;
}

absl::StatusOr<std::shared_ptr<Agent>> Agents::Find(const std::string& name) {
  std::shared_ptr<Agent> found = FindLoaded(name);
  if (found != nullptr) return found;
  RETURN_IF_ERROR(WithEntry(name, [&](std::shared_ptr<Agent>& entry) -> absl::Status {
    if (entry == nullptr) {
      ASSIGN_OR_RETURN(entry, Agent::Load(name, workshop_, [this] { return closing_.load(); }));
    }
    found = entry;
    return absl::OkStatus();
  }));
  return found;
}

absl::Status Agents::Delete(const std::string& name) {
  RETURN_IF_ERROR(WithEntry(name, [&](std::shared_ptr<Agent>& entry) -> absl::Status {
    if (entry == nullptr) return workshop_.store.Delete(name, /*held=*/false);
    RETURN_IF_ERROR(entry->Delete());
    entry.reset();
    return absl::OkStatus();
  }));
  LogInfo(absl::StrCat("deleted the agent ", name));
  return absl::OkStatus();
}

std::vector<std::shared_ptr<Agent>> Agents::Loaded() const {
  const absl::ReaderMutexLock lock(&mutex_);
  std::vector<std::shared_ptr<Agent>> agents;
  for (const auto& [name, agent] : loaded_) agents.push_back(agent);
  return agents;
}

absl::StatusOr<v1::AgentInfo> Agents::Summary(const std::string& name, bool relearn) {
  if (const std::shared_ptr<Agent> agent = FindLoaded(name)) return agent->Summary();
  const Folder folder = workshop_.store.FolderOf(name);
  const absl::StatusOr<Checkpoint> stored = Checkpoints::Peek(folder);
  if (!relearn) {
    RETURN_IF_ERROR(stored.status());
  } else if (!stored.ok() || stored->manifest.unfinished ||
             Journal::Passes(folder, stored->manifest.position)) {
    const absl::StatusOr<std::shared_ptr<Agent>> agent = Find(name);
    if (agent.ok()) return (*agent)->Summary();
    // One that is in use elsewhere, or that there is no memory for, is shown as it was saved.
    if (!stored.ok() || absl::IsDataLoss(agent.status())) return agent.status();
  }
  v1::AgentInfo info;
  if (!info.ParseFromString(stored->summary)) return absl::DataLossError("its summary is damaged");
  info.clear_lanes();
  return info;
}

v1::AgentInfo Agents::Summarize(const std::string& name, bool relearn) {
  const absl::StatusOr<v1::AgentInfo> summary = Summary(name, relearn);
  v1::AgentInfo info = summary.value_or(v1::AgentInfo());
  if (!summary.ok()) *info.mutable_failure() = StatusToProto(summary.status());
  // The folder may have been renamed.
  info.set_name(name);
  return info;
}

std::vector<v1::AgentInfo> Agents::Summaries() {
  std::vector<v1::AgentInfo> summaries;
  for (const std::string& name : workshop_.store.Names()) {
    summaries.push_back(Summarize(name, /*relearn=*/true));
  }
  return summaries;
}

void Agents::BeginClosing() {
  const absl::MutexLock lock(&mutex_);
  closing_ = true;
  for (const auto& [name, agent] : loaded_) agent->BeginClosing();
}

absl::Status Agents::SaveAll() {
  absl::Status first;
  for (const std::shared_ptr<Agent>& agent : Loaded()) first.Update(SaveAndLog(agent));
  slow_saves_.clear();
  return first;
}

void Agents::BeginSaving() {
  const auto ends_within = [](const std::future<absl::Status>& save, int milliseconds) {
    return save.wait_for(std::chrono::milliseconds(milliseconds)) == std::future_status::ready;
  };
  std::erase_if(slow_saves_, [&](const auto& entry) { return ends_within(entry.second, 0); });
  for (const std::shared_ptr<Agent>& agent : Loaded()) {
    if (!agent->unsaved() || slow_saves_.contains(agent)) continue;
    std::future<absl::Status> save = std::async(std::launch::async, SaveAndLog, agent);
    if (!ends_within(save, kPatienceMilliseconds)) slow_saves_[agent] = std::move(save);
  }
}

void Agents::ExpireLanes() const {
  for (const std::shared_ptr<Agent>& agent : Loaded()) agent->ExpireLanes();
}

void Agents::SyncJournals() const {
  for (const std::shared_ptr<Agent>& agent : Loaded()) agent->SyncJournal();
}

}  // namespace rlserve
