#include "server/store/store.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <fstream>

#include "absl/strings/ascii.h"
#include "core/random.h"
#include "core/status.h"
#include "core/suggest.h"

namespace rlserve {
namespace {

namespace fs = std::filesystem;

absl::Status CheckName(const std::string& name) {
  const auto allowed = [](char c) {
    return absl::ascii_isalnum(c) || c == '.' || c == '_' || c == '-';
  };
  if (!name.empty() && name.size() <= 64 && absl::ascii_isalnum(name[0]) &&
      std::ranges::all_of(name, allowed)) {
    return absl::OkStatus();
  }
  return Invalid("the agent's name is ", Quote(name),
                 ", but must be 1 to 64 letters, digits, '.', '_' and '-', beginning with a letter "
                 "or digit");
}

bool Exists(const fs::path& path) { return access(path.c_str(), F_OK) == 0; }

// Like `mkdir -p`, but synced.
absl::Status MakeFolders(Disk& disk, const fs::path& path) {
  if (Exists(path)) return absl::OkStatus();
  const fs::path parent = path.has_parent_path() ? path.parent_path() : ".";
  RETURN_IF_ERROR(MakeFolders(disk, parent));
  RETURN_IF_ERROR(disk.MakeFolder(path));
  const absl::Status status = disk.Sync(parent);
  // The next call would take it for synced.
  if (!status.ok()) rmdir(path.c_str());
  return status;
}

absl::StatusOr<Descriptor> LockFolder(const fs::path& path, int how) {
  Descriptor folder(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (folder.get() < 0) return FileError("open", path);
  while (flock(folder.get(), how) != 0) {
    if (errno != EINTR) return FileError("lock", path);
  }
  return folder;
}

std::string UnusedName() { return absl::StrCat(absl::Hex(Entropy())); }

}  // namespace

std::vector<std::string> Store::Names() const {
  std::vector<std::string> names = agents_.List().value_or(std::vector<std::string>());
  std::erase_if(names, [&](const std::string& name) {
    std::error_code ignored;
    return !CheckName(name).ok() || !fs::is_directory(agents_.path / name, ignored);
  });
  return names;
}

absl::Status Store::CheckFree(const std::string& name) const {
  RETURN_IF_ERROR(CheckName(name));
  if (!Exists(agents_.path / name)) return absl::OkStatus();
  return absl::AlreadyExistsError(absl::StrCat("there is already an agent ", Quote(name),
                                               "; choose another name, or delete it"));
}

absl::Status Store::CheckExists(const std::string& name) const {
  RETURN_IF_ERROR(CheckName(name));
  if (Exists(agents_.path / name)) return absl::OkStatus();
  if (errno != ENOENT) return FileError("open", agents_.path / name);
  return absl::NotFoundError(
      absl::StrCat("there is no agent ", Quote(name), Suggest(name, Names())));
}

absl::StatusOr<Descriptor> Store::Create(
    const std::string& name, absl::FunctionRef<absl::Status(const Folder&)> fill) const {
  RETURN_IF_ERROR(CheckFree(name));
  Disk& disk = *agents_.disk;
  RETURN_IF_ERROR(MakeFolders(disk, agents_.path));
  ASSIGN_OR_RETURN(const std::unique_ptr<StagedFolder> staged, Stage());
  const Folder& folder = staged->folder();
  ASSIGN_OR_RETURN(Descriptor lock, Lock(folder.path));
  RETURN_IF_ERROR(fill(folder));
  if (const absl::Status moved = disk.Rename(folder.path, agents_.path / name); !moved.ok()) {
    RETURN_IF_ERROR(CheckFree(name));
    return moved;
  }
  if (const absl::Status synced = agents_.Sync(); !synced.ok()) {
    // An agent that a power cut could undo must take no experience.
    disk.Rename(agents_.path / name, folder.path).IgnoreError();
    return synced;
  }
  return lock;
}

absl::StatusOr<Descriptor> Store::Open(const std::string& name) const {
  RETURN_IF_ERROR(CheckExists(name));
  RETURN_IF_ERROR(FolderOf(name).CheckFormat());
  // Its creator may have been killed before it could do this.
  RETURN_IF_ERROR(agents_.Sync());
  return Lock(agents_.path / name);
}

absl::Status Store::Delete(const std::string& name, bool held) const {
  RETURN_IF_ERROR(CheckExists(name));
  const absl::StatusOr<Descriptor> lock = held ? Descriptor() : Lock(agents_.path / name);
  RETURN_IF_ERROR(lock.status());
  Disk& disk = *agents_.disk;
  RETURN_IF_ERROR(MakeFolders(disk, staging_.path));
  const std::string staged = UnusedName();
  RETURN_IF_ERROR(disk.Rename(agents_.path / name, staging_.path / staged));
  if (const absl::Status synced = agents_.Sync(); !synced.ok()) {
    disk.Rename(staging_.path / staged, agents_.path / name).IgnoreError();
    return synced;
  }
  // The agent is gone either way, and a sweep takes what is left.
  staging_.Remove(staged).IgnoreError();
  return absl::OkStatus();
}

absl::StatusOr<Descriptor> Store::Lock(const fs::path& path) const {
  const fs::path file = path / "lock";
  Descriptor lock(open(file.c_str(), O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600));
  if (lock.get() < 0) return FileError("open", file);
  if (flock(lock.get(), LOCK_EX | LOCK_NB) != 0) {
    if (errno != EWOULDBLOCK) return FileError("lock", file);
    std::string holder;
    std::ifstream(file) >> holder;
    return NotNow("the agent ", Quote(path.filename().string()), " is in use by the server at ",
                  holder, "; reach it there, with --server ", holder);
  }
  // The address is a courtesy, and a full disk must not keep an agent from loading.
  const absl::MutexLock holder_lock(&mutex_);
  const std::string line = holder_ + "\n";
  std::ignore = pwrite(lock.get(), line.data(), line.size(), 0);
  return lock;
}

absl::StatusOr<std::unique_ptr<StagedFolder>> Store::Stage() const {
  RETURN_IF_ERROR(MakeFolders(*staging_.disk, staging_.path));
  Sweep();
  // Keeps any sweep from finding the new folder before it is locked.
  ASSIGN_OR_RETURN(const Descriptor making, LockFolder(staging_.path, LOCK_SH));
  Folder folder = staging_.Child(UnusedName());
  RETURN_IF_ERROR(folder.disk->MakeFolder(folder.path));
  ASSIGN_OR_RETURN(Descriptor lock, LockFolder(folder.path, LOCK_EX));
  return std::make_unique<StagedFolder>(std::move(folder), std::move(lock));
}

void Store::Sweep() const {
  std::vector<std::string> names;
  if (const absl::StatusOr<Descriptor> still = LockFolder(staging_.path, LOCK_EX); still.ok()) {
    names = staging_.List().value_or(names);
  }
  for (const std::string& name : names) {
    const absl::StatusOr<Descriptor> lock = LockFolder(staging_.path / name, LOCK_EX | LOCK_NB);
    if (lock.ok()) staging_.Remove(name).IgnoreError();
  }
}

}  // namespace rlserve
