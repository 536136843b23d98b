// The state directory: a folder for each agent, which one process at a time may hold.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "server/store/files.h"

namespace rlserve {

// An agent's folder, locked for as long as this object lives.
struct AgentFolder {
  std::filesystem::path path;
  Descriptor lock;
};

// Thread-safe, and safe beside other processes on the same directory. Every method refuses a name
// that is not a valid agent's, so none can reach outside the directory.
class Store {
 public:
  explicit Store(const std::filesystem::path& root)
      : agents_(root / "agents"), staging_(root / "staging") {}

  // The address that other processes are told when they find an agent locked.
  void set_holder(std::string address) {
    const absl::MutexLock lock(&mutex_);
    holder_ = std::move(address);
  }

  std::vector<std::string> Names() const;
  std::filesystem::path PathOf(const std::string& name) const { return agents_ / name; }

  // ALREADY_EXISTS if the name is taken.
  absl::Status CheckFree(const std::string& name) const;

  // Has `fill` write a new folder, which then appears under `name` whole or not at all.
  absl::StatusOr<AgentFolder> Create(
      const std::string& name,
      absl::FunctionRef<absl::Status(const std::filesystem::path&)> fill) const;

  // NOT_FOUND, or FAILED_PRECONDITION if another process holds it.
  absl::StatusOr<AgentFolder> Open(const std::string& name) const;

  absl::Status Delete(const AgentFolder& folder) const;

  // An unused path for a folder on its way in or out. What a crash leaves there goes after a day.
  absl::StatusOr<std::filesystem::path> Stage() const;

 private:
  absl::StatusOr<AgentFolder> Lock(const std::filesystem::path& path) const;

  std::filesystem::path agents_;
  std::filesystem::path staging_;
  mutable absl::Mutex mutex_;
  std::string holder_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace rlserve
