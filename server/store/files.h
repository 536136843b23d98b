// Files that survive a crash whole or not at all.
#pragma once

#include <cstdint>
#include <filesystem>
#include <initializer_list>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace rlserve {

// The version of everything that is stored.
inline constexpr uint32_t kFormatVersion = 1;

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

// A frame is some bytes behind a header that holds the format version, their length and checksum.

// Writes and syncs a file of frames, private to its owner, and then gives it its name. The name
// survives a power cut once the folder has been synced.
absl::Status WriteFrames(const std::filesystem::path& path,
                         std::initializer_list<absl::string_view> frames);
absl::Status SyncFolder(const std::filesystem::path& path);

// Reads the first `count` frames. DATA_LOSS if the file is damaged, and FAILED_PRECONDITION if a
// newer release wrote it.
absl::StatusOr<std::vector<std::string>> ReadFrames(const std::filesystem::path& path, int count);

// Renames a damaged file so that it can be inspected, and logs the new name after `reason`.
absl::Status SetAside(const std::filesystem::path& path, absl::string_view reason);

// The names in a folder, sorted; none if it does not exist.
std::vector<std::string> ListFolder(const std::filesystem::path& path);

}  // namespace rlserve
