// The worlds that clients have made, and who is in them.
#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"

namespace rlserve::dm {

class World;

// Thread-safe. A world has room for one agent, and lasts while it or its maker is connected.
class Worlds {
 public:
  using Clock = std::chrono::steady_clock;
  // Stands for a connection, and lives as long.
  using Connection = std::shared_ptr<const std::string>;

  // How long a world outlasts them, so that one made for another client can wait for it.
  static constexpr auto kGrace = std::chrono::minutes(1);

  // Returns its name.
  std::string Add(std::shared_ptr<World> world, const Connection& maker);
  absl::StatusOr<std::shared_ptr<World>> Find(const std::string& name);
  // FAILED_PRECONDITION if it has an agent, as for Destroy.
  absl::StatusOr<std::shared_ptr<World>> Join(const std::string& name);
  absl::Status Destroy(const std::string& name);

  // The agent of a world goes. If that is because its maker has `vanished`, so does the world.
  void Leave(const std::string& name, const Connection& vanished = nullptr);

  // Frees those whose grace is over. Call it often, since that is how time is kept.
  void Expire(Clock::time_point now);

 private:
  struct Entry {
    std::shared_ptr<World> world;
    std::weak_ptr<const std::string> maker;
    bool joined = false;
    Clock::time_point last_held = Clock::now();
  };

  absl::StatusOr<Entry*> Lookup(const std::string& name) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  absl::Mutex mutex_;
  std::map<std::string, Entry> entries_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace rlserve::dm
