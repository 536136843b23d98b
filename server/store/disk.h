// The few operations by which the store reaches its files.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace rlserve {

// What is written survives the process at once, but a power cut only after a sync: of the file for
// its contents, and of its folder for its name. What is made is private to its owner. NOT_FOUND
// means that there is no such path, and RESOURCE_EXHAUSTED that there is no room. Thread-safe.
class Disk {
 public:
  class File {
   public:
    virtual ~File() = default;
    // A failure may leave the first of the bytes written.
    virtual absl::Status Write(int64_t offset, absl::string_view bytes) = 0;
    virtual absl::Status Sync() = 0;
  };

  // The operating system's.
  static Disk& Real();

  virtual ~Disk() = default;

  // An empty file, whether or not there was one.
  virtual absl::StatusOr<std::unique_ptr<File>> Create(const std::filesystem::path& path) = 0;
  // Fewer bytes if the file ends first.
  virtual absl::StatusOr<std::string> Read(const std::filesystem::path& path, int64_t offset,
                                           uint64_t most) = 0;
  // It may exist already.
  virtual absl::Status MakeFolder(const std::filesystem::path& path) = 0;
  // The names in a folder, sorted.
  virtual absl::StatusOr<std::vector<std::string>> List(const std::filesystem::path& path) = 0;
  virtual absl::Status Rename(const std::filesystem::path& from,
                              const std::filesystem::path& to) = 0;
  // A file, or a folder with all that is in it. It need not exist.
  virtual absl::Status Remove(const std::filesystem::path& path) = 0;
  // A file or a folder.
  virtual absl::Status Sync(const std::filesystem::path& path) = 0;
};

// Owns a file descriptor.
class Descriptor {
 public:
  explicit Descriptor(int descriptor = -1) : descriptor_(descriptor) {}
  Descriptor(Descriptor&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(descriptor_, other.descriptor_);
    return *this;
  }
  ~Descriptor();

  int get() const { return descriptor_; }

 private:
  int descriptor_;
};

// The failure of the last system call, as "cannot VERB PATH: reason".
absl::Status FileError(absl::string_view verb, const std::filesystem::path& path);

}  // namespace rlserve
