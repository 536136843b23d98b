// The state directory: a folder for each agent, which one process at a time may hold.
#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "server/store/files.h"

namespace rlserve {

// A folder on its way in. Unless it has been moved, it goes when this object does, or with the
// first sweep after the process.
class StagedFolder {
 public:
  StagedFolder(Folder folder, Descriptor lock)
      : folder_(std::move(folder)), lock_(std::move(lock)) {}
  ~StagedFolder() { folder_.disk->Remove(folder_.path).IgnoreError(); }

  const Folder& folder() const { return folder_; }

 private:
  const Folder folder_;
  const Descriptor lock_;
};

// Thread-safe, and safe beside other processes on the same directory. Every method that returns a
// status refuses a name that is not a valid agent's, so none can reach outside the directory.
class Store {
 public:
  explicit Store(const std::filesystem::path& root, Disk& disk = Disk::Real())
      : agents_{root / "agents", &disk}, staging_{root / "staging", &disk} {}

  // The address that other processes are told when they find an agent locked.
  void set_holder(std::string address) {
    const absl::MutexLock lock(&mutex_);
    holder_ = std::move(address);
  }

  std::vector<std::string> Names() const;
  Folder FolderOf(const std::string& name) const { return agents_.Child(name); }

  // ALREADY_EXISTS if the name is taken.
  absl::Status CheckFree(const std::string& name) const;

  // Has `fill` write a new folder, which then appears under `name` whole or not at all. The result,
  // like that of Open, holds the agent's lock.
  absl::StatusOr<Descriptor> Create(const std::string& name,
                                    absl::FunctionRef<absl::Status(const Folder&)> fill) const;

  // NOT_FOUND, or FAILED_PRECONDITION if another process holds it or a newer release wrote it.
  absl::StatusOr<Descriptor> Open(const std::string& name) const;

  // `held` says that the caller has the agent's lock. It needs no free space.
  absl::Status Delete(const std::string& name, bool held) const;

  absl::StatusOr<std::unique_ptr<StagedFolder>> Stage() const;
  // Removes what was staged by processes that have died.
  void Sweep() const;

 private:
  absl::Status CheckExists(const std::string& name) const;
  absl::StatusOr<Descriptor> Lock(const std::filesystem::path& path) const;

  const Folder agents_;
  const Folder staging_;
  mutable absl::Mutex mutex_;
  std::string holder_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace rlserve
