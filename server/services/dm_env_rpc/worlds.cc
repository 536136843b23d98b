#include "server/services/dm_env_rpc/worlds.h"

#include <utility>

#include "core/random_name.h"
#include "core/status.h"
#include "core/suggest.h"

namespace rlserve::dm {

std::string Worlds::Add(std::shared_ptr<World> world, const Connection& maker) {
  std::string name = RandomName();
  const absl::MutexLock lock(&mutex_);
  entries_[name] = {std::move(world), maker};
  return name;
}

absl::StatusOr<Worlds::Entry*> Worlds::Lookup(const std::string& name) {
  if (const auto found = entries_.find(name); found != entries_.end()) return &found->second;
  return absl::NotFoundError(absl::StrCat("there is no world ", Quote(name),
                                          "; it may have been destroyed, or left by all"));
}

absl::StatusOr<std::shared_ptr<World>> Worlds::Find(const std::string& name) {
  const absl::MutexLock lock(&mutex_);
  ASSIGN_OR_RETURN(const Entry* entry, Lookup(name));
  return entry->world;
}

absl::StatusOr<std::shared_ptr<World>> Worlds::Join(const std::string& name) {
  const absl::MutexLock lock(&mutex_);
  ASSIGN_OR_RETURN(Entry * entry, Lookup(name));
  if (std::exchange(entry->joined, true)) {
    return NotNow("the world ", Quote(name), " has its one agent already; create another world");
  }
  return entry->world;
}

absl::Status Worlds::Destroy(const std::string& name) {
  const absl::MutexLock lock(&mutex_);
  ASSIGN_OR_RETURN(const Entry* entry, Lookup(name));
  if (entry->joined)
    return NotNow("the world ", Quote(name), " has an agent, which must leave first");
  entries_.erase(name);
  return absl::OkStatus();
}

void Worlds::Leave(const std::string& name, const Connection& vanished) {
  const absl::MutexLock lock(&mutex_);
  Entry& entry = entries_.at(name);
  entry.joined = false;
  if (vanished != nullptr && entry.maker.lock() == vanished) entries_.erase(name);
}

void Worlds::Expire(Clock::time_point now) {
  const absl::MutexLock lock(&mutex_);
  for (auto& [name, entry] : entries_) {
    if (entry.joined || !entry.maker.expired()) entry.last_held = now;
  }
  std::erase_if(entries_, [&](const auto& named) { return now - named.second.last_held > kGrace; });
}

}  // namespace rlserve::dm
