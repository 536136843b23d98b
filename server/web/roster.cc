#include "server/web/roster.h"

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "server/hosting/host.h"

namespace rlserve {
namespace {

constexpr auto kDiskLife = std::chrono::seconds(3);

enum class Rank : uint8_t { kChosen, kTraining, kLoaded, kStored };

struct Candidate {
  std::string name;
  std::shared_ptr<Agent> agent;
  std::shared_ptr<Run> run;
  Rank rank = Rank::kStored;
};

}  // namespace

v1::PageAgents Roster::List(const std::vector<std::string>& chosen, const std::string& part) {
  std::vector<Candidate> candidates;
  const auto consider = [&, wanted = absl::AsciiStrToLower(part)](Candidate candidate) {
    if (std::ranges::count(chosen, candidate.name) > 0) candidate.rank = Rank::kChosen;
    if (candidate.rank == Rank::kChosen ||
        absl::StrContains(absl::AsciiStrToLower(candidate.name), wanted)) {
      candidates.push_back(std::move(candidate));
    }
  };
  const absl::MutexLock lock(&mutex_);
  if (const auto now = std::chrono::steady_clock::now(); now >= expiry_) {
    expiry_ = now + kDiskLife;
    stored_ = host_.store.Names();
    saved_.clear();
  }
  const std::vector<std::shared_ptr<Agent>> loaded = host_.agents.Loaded();  // By name.
  for (const std::shared_ptr<Agent>& agent : loaded) {
    const std::shared_ptr<Run> run = host_.runs.Find(agent->name()).value_or(nullptr);
    consider({agent->name(), agent, run, run && run->training() ? Rank::kTraining : Rank::kLoaded});
  }
  // A loaded agent leaves that list only by being deleted, and is then to leave this one too.
  std::erase_if(stored_, [&](const std::string& name) {
    return std::ranges::binary_search(loaded, name, {}, &Agent::name);
  });
  for (const std::string& name : stored_) consider({name});

  v1::PageAgents list;
  list.set_omitted(std::max(0, static_cast<int>(candidates.size()) - kMaxEntries));
  std::ranges::stable_sort(candidates, {}, &Candidate::rank);
  candidates.resize(candidates.size() - list.omitted());
  std::ranges::sort(candidates, {}, &Candidate::name);
  for (const auto& [name, agent, run, rank] : candidates) {
    v1::PageAgents::Entry& entry = *list.add_entries();
    entry.set_loaded(agent != nullptr);
    if (agent == nullptr && !saved_.contains(name)) {
      saved_[name] = host_.agents.Summarize(name, /*relearn=*/false);
    }
    *entry.mutable_agent() = agent ? agent->Summary() : saved_[name];
    if (run == nullptr) continue;
    *entry.mutable_run() = run->Status();
    entry.mutable_run()->clear_agent();
  }
  return list;
}

}  // namespace rlserve
