#include "server/store/disk.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>

#include "absl/strings/str_cat.h"

namespace rlserve {
namespace {

namespace fs = std::filesystem;

absl::Status ErrorOf(int error, absl::string_view verb, const fs::path& path) {
  if (error == 0) return absl::OkStatus();
  const absl::Status status =
      absl::ErrnoToStatus(error, absl::StrCat("cannot ", verb, " ", path.string()));
  // Abseil gives these codes that would blame the request, or the caller's credentials.
  if (absl::IsPermissionDenied(status) || error == ENOTDIR) {
    return absl::FailedPreconditionError(absl::StrCat(
        status.message(), "; --state-dir must be a directory that the server's user can write"));
  }
  if (error == EFBIG) return absl::ResourceExhaustedError(status.message());
  return error == EIO ? absl::UnavailableError(status.message()) : status;
}

class RealFile final : public Disk::File {
 public:
  RealFile(Descriptor file, fs::path path) : file_(std::move(file)), path_(std::move(path)) {}

  absl::Status Write(int64_t offset, absl::string_view bytes) override {
    while (!bytes.empty()) {
      const ssize_t written = pwrite(file_.get(), bytes.data(), bytes.size(), offset);
      if (written < 0 && errno == EINTR) continue;
      if (written < 0) return FileError("write", path_);
      bytes.remove_prefix(written);
      offset += written;
    }
    return absl::OkStatus();
  }

  absl::Status Sync() override {
    return fdatasync(file_.get()) == 0 ? absl::OkStatus() : FileError("sync", path_);
  }

 private:
  const Descriptor file_;
  const fs::path path_;
};

class RealDisk final : public Disk {
 public:
  absl::StatusOr<std::unique_ptr<File>> Create(const fs::path& path) override {
    Descriptor file(
        open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600));
    if (file.get() < 0) return FileError("create", path);
    return std::make_unique<RealFile>(std::move(file), path);
  }

  absl::StatusOr<std::string> Read(const fs::path& path, int64_t offset, uint64_t most) override {
    const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
    struct stat facts;
    if (file.get() < 0 || fstat(file.get(), &facts) != 0) return FileError("read", path);
    std::string bytes(std::min<uint64_t>(most, std::max<int64_t>(facts.st_size - offset, 0)), 0);
    for (size_t done = 0; done < bytes.size();) {
      const ssize_t got = pread(file.get(), &bytes[done], bytes.size() - done, offset + done);
      if (got < 0 && errno == EINTR) continue;
      if (got < 0) return FileError("read", path);
      if (got == 0) bytes.resize(done);
      done += got;
    }
    return bytes;
  }

  absl::Status MakeFolder(const fs::path& path) override {
    return mkdir(path.c_str(), 0700) == 0 || errno == EEXIST ? absl::OkStatus()
                                                             : FileError("create", path);
  }

  absl::StatusOr<std::vector<std::string>> List(const fs::path& path) override {
    std::vector<std::string> names;
    std::error_code error;
    for (fs::directory_iterator entry(path, error), end; !error && entry != end;
         entry.increment(error)) {
      names.push_back(entry->path().filename());
    }
    if (error) return ErrorOf(error.value(), "list", path);
    std::ranges::sort(names);
    return names;
  }

  absl::Status Rename(const fs::path& from, const fs::path& to) override {
    return std::rename(from.c_str(), to.c_str()) == 0 ? absl::OkStatus()
                                                      : FileError("rename", from);
  }

  absl::Status Remove(const fs::path& path) override {
    std::error_code error;
    fs::remove_all(path, error);
    return ErrorOf(error.value(), "remove", path);
  }

  absl::Status Sync(const fs::path& path) override {
    const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
    return file.get() >= 0 && fsync(file.get()) == 0 ? absl::OkStatus() : FileError("sync", path);
  }
};

}  // namespace

Disk& Disk::Real() {
  static RealDisk* const disk = new RealDisk;
  return *disk;
}

Descriptor::~Descriptor() {
  if (descriptor_ >= 0) close(descriptor_);
}

absl::Status FileError(absl::string_view verb, const fs::path& path) {
  return ErrorOf(errno, verb, path);
}

}  // namespace rlserve
