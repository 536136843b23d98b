#include "server/store/store.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <fstream>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/ascii.h"
#include "core/random.h"
#include "core/status.h"
#include "core/suggest.h"

namespace rlserve {
namespace {

namespace fs = std::filesystem;

// What has been staged for this long was left by a crash.
constexpr auto kAbandoned = std::chrono::hours(24);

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

// Like `mkdir -p`, but private and synced.
absl::Status MakeFolder(const fs::path& path) {
  if (access(path.c_str(), F_OK) == 0) return absl::OkStatus();
  const fs::path parent = path.has_parent_path() ? path.parent_path() : ".";
  RETURN_IF_ERROR(MakeFolder(parent));
  if (mkdir(path.c_str(), 0700) != 0 && errno != EEXIST) return FileError("create", path);
  return SyncFolder(parent);
}

}  // namespace

std::vector<std::string> Store::Names() const {
  std::vector<std::string> names = ListFolder(agents_);
  std::erase_if(names, [&](const std::string& name) {
    std::error_code ignored;
    return !CheckName(name).ok() || !fs::is_directory(PathOf(name), ignored);
  });
  return names;
}

absl::Status Store::CheckFree(const std::string& name) const {
  RETURN_IF_ERROR(CheckName(name));
  if (access(PathOf(name).c_str(), F_OK) != 0) return absl::OkStatus();
  return absl::AlreadyExistsError(absl::StrCat("there is already an agent ", Quote(name)));
}

absl::StatusOr<AgentFolder> Store::Create(
    const std::string& name, absl::FunctionRef<absl::Status(const fs::path&)> fill) const {
  RETURN_IF_ERROR(CheckFree(name));
  const fs::path path = PathOf(name);
  RETURN_IF_ERROR(MakeFolder(agents_));
  ASSIGN_OR_RETURN(const fs::path staged, Stage());
  if (mkdir(staged.c_str(), 0700) != 0) return FileError("create", staged);
  const absl::Cleanup tidy = [&] {
    std::error_code ignored;
    fs::remove_all(staged, ignored);
  };
  ASSIGN_OR_RETURN(AgentFolder folder, Lock(staged));
  RETURN_IF_ERROR(fill(staged));
  if (std::rename(staged.c_str(), path.c_str()) != 0) {
    const absl::Status failure = FileError("create", path);
    RETURN_IF_ERROR(CheckFree(name));
    return failure;
  }
  RETURN_IF_ERROR(SyncFolder(agents_));
  folder.path = path;
  return folder;
}

absl::StatusOr<AgentFolder> Store::Open(const std::string& name) const {
  RETURN_IF_ERROR(CheckName(name));
  absl::StatusOr<AgentFolder> folder = Lock(PathOf(name));
  if (!absl::IsNotFound(folder.status())) return folder;
  return absl::NotFoundError(
      absl::StrCat("there is no agent ", Quote(name), Suggest(name, Names())));
}

absl::Status Store::Delete(const AgentFolder& folder) const {
  ASSIGN_OR_RETURN(const fs::path staged, Stage());
  if (std::rename(folder.path.c_str(), staged.c_str()) != 0)
    return FileError("delete", folder.path);
  RETURN_IF_ERROR(SyncFolder(agents_));
  std::error_code error;
  fs::remove_all(staged, error);
  return absl::ErrnoToStatus(error.value(), "cannot delete " + staged.string());
}

absl::StatusOr<AgentFolder> Store::Lock(const fs::path& path) const {
  const fs::path file = path / "lock";
  Descriptor lock(open(file.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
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
  return AgentFolder{path, std::move(lock)};
}

absl::StatusOr<fs::path> Store::Stage() const {
  RETURN_IF_ERROR(MakeFolder(staging_));
  for (const std::string& name : ListFolder(staging_)) {
    std::error_code error;
    const fs::file_time_type written = fs::last_write_time(staging_ / name, error);
    if (!error && fs::file_time_type::clock::now() - written > kAbandoned) {
      fs::remove_all(staging_ / name, error);
    }
  }
  return staging_ / absl::StrCat(absl::Hex(Entropy()));
}

}  // namespace rlserve
