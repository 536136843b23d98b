#include "server/store/files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <memory>

#include "core/random.h"
#include "core/status.h"
#include "envs/snapshot.h"
#include "server/log.h"

namespace rlserve {
namespace {

struct Header {
  std::array<char, 8> magic = {'r', 'l', 's', 'e', 'r', 'v', 'e', '\n'};
  uint32_t version = kFormatVersion;
  uint32_t checksum = 0;
  uint64_t length = 0;

  static Header For(absl::string_view bytes) {
    return {.checksum = Checksum(bytes), .length = bytes.size()};
  }
  absl::string_view bytes() const { return {reinterpret_cast<const char*>(this), sizeof *this}; }
};

absl::Status CheckHeader(const Header& header, uint64_t available) {
  if (header.magic != Header().magic || header.version == 0) {
    return absl::DataLossError("it is damaged, or not rlserve's");
  }
  if (header.version > kFormatVersion) {
    return NotNow("it has format ", header.version, ", but this release reads up to ",
                  kFormatVersion, "; upgrade rlserve");
  }
  return header.length <= available ? absl::OkStatus() : absl::DataLossError("it is cut short");
}

absl::Status CheckBody(const Header& header, absl::string_view body) {
  if (header.checksum == Checksum(body)) return absl::OkStatus();
  return absl::DataLossError("it is damaged: its checksum is wrong");
}

using File = std::unique_ptr<FILE, int (*)(FILE*)>;

File Open(const std::filesystem::path& path, int flags, const char* mode) {
  const int descriptor = open(path.c_str(), flags | O_CLOEXEC, 0600);
  return {descriptor < 0 ? nullptr : fdopen(descriptor, mode), std::fclose};
}

}  // namespace

Descriptor::~Descriptor() {
  if (descriptor_ >= 0) close(descriptor_);
}

absl::Status FileError(absl::string_view verb, const std::filesystem::path& path) {
  const int error = errno;
  return absl::ErrnoToStatus(error, absl::StrCat("cannot ", verb, " ", path.string()));
}

absl::Status WriteFrames(const std::filesystem::path& path,
                         std::initializer_list<absl::string_view> frames) {
  const std::filesystem::path partial = path.parent_path() / "partial";
  const File file = Open(partial, O_WRONLY | O_CREAT | O_TRUNC, "w");
  const auto write = [&](absl::string_view bytes) {
    return bytes.empty() || std::fwrite(bytes.data(), bytes.size(), 1, file.get()) == 1;
  };
  const auto write_frame = [&](absl::string_view frame) {
    return write(Header::For(frame).bytes()) && write(frame);
  };
  if (file != nullptr && std::ranges::all_of(frames, write_frame) && std::fflush(file.get()) == 0 &&
      fdatasync(fileno(file.get())) == 0 && std::rename(partial.c_str(), path.c_str()) == 0) {
    return absl::OkStatus();
  }
  const absl::Status failure = FileError("write", path);
  unlink(partial.c_str());
  return failure;
}

absl::Status SyncFolder(const std::filesystem::path& path) {
  const Descriptor folder(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  return folder.get() >= 0 && fsync(folder.get()) == 0 ? absl::OkStatus() : FileError("sync", path);
}

absl::StatusOr<std::vector<std::string>> ReadFrames(const std::filesystem::path& path, int count) {
  const File file = Open(path, O_RDONLY, "r");
  if (file == nullptr && errno == ENOENT) return absl::DataLossError(path.string() + " is missing");
  struct stat facts;
  if (file == nullptr || fstat(fileno(file.get()), &facts) != 0) return FileError("read", path);

  const auto read = [&](void* data, size_t size) {
    if (size == 0 || std::fread(data, size, 1, file.get()) == 1) return absl::OkStatus();
    return std::feof(file.get()) ? absl::DataLossError("it is cut short")
                                 : absl::ErrnoToStatus(errno, "it cannot be read");
  };
  const auto read_frame = [&](std::string& body) {
    Header header;
    RETURN_IF_ERROR(read(&header, sizeof header));
    RETURN_IF_ERROR(CheckHeader(header, facts.st_size));
    body.resize(header.length);
    RETURN_IF_ERROR(read(body.data(), body.size()));
    return CheckBody(header, body);
  };
  std::vector<std::string> frames(count);
  for (std::string& frame : frames) {
    if (const absl::Status status = read_frame(frame); !status.ok()) {
      return Annotate(status, path.string());
    }
  }
  return frames;
}

absl::Status SetAside(const std::filesystem::path& path, absl::string_view reason) {
  const std::string kept = absl::StrCat(path.string(), ".damaged-", absl::Hex(Entropy()));
  if (std::rename(path.c_str(), kept.c_str()) != 0) return FileError("rename", path);
  LogWarning(absl::StrCat(reason, " and keeping ", kept));
  return absl::OkStatus();
}

std::vector<std::string> ListFolder(const std::filesystem::path& path) {
  std::vector<std::string> names;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(path, error), end; !error && entry != end;
       entry.increment(error)) {
    names.push_back(entry->path().filename());
  }
  std::ranges::sort(names);
  return names;
}

}  // namespace rlserve
