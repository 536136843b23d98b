// Files that survive a crash whole or not at all.
#pragma once

#include <cstdint>
#include <filesystem>
#include <initializer_list>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "server/store/disk.h"

namespace rlserve {

// The version of everything that is stored. Format 2 added the journal.
inline constexpr uint32_t kFormatVersion = 2;

// A frame is some bytes behind a header that holds the format version, their length and checksum.
inline constexpr absl::string_view kFrameMagic = "rlserve\n";
inline constexpr int kFrameHeaderBytes = 24;

// The header of the frame that holds these parts, one after the other.
std::string FrameHeader(std::initializer_list<absl::string_view> parts);

// What the frame at the front of `bytes` holds. DATA_LOSS if it is damaged, and FAILED_PRECONDITION
// if a newer release wrote it.
absl::StatusOr<absl::string_view> ParseFrame(absl::string_view bytes);

// A name such as "checkpoint-00000012", and the number in one; -1 if it is not such a name.
std::string Numbered(absl::string_view kind, int64_t number, int digits);
int64_t NumberIn(absl::string_view name, absl::string_view kind);

// A folder of files of frames. Thread-safe, but files whose names agree up to the first '-' are to
// be written one at a time.
struct Folder {
  Folder Child(const std::string& name) const { return {path / name, disk}; }

  // Writes and syncs a file, and then gives it its name. The name survives a power cut after Sync.
  absl::Status Write(const std::string& name,
                     std::initializer_list<absl::string_view> frames) const;
  absl::Status Sync() const { return disk->Sync(path); }

  // The first `count` frames, with the errors of ParseFrame. A missing file is DATA_LOSS.
  absl::StatusOr<std::vector<std::string>> Read(const std::string& name, int count) const;
  // Sorted.
  absl::StatusOr<std::vector<std::string>> List() const { return disk->List(path); }
  // The numbers in the names of one kind, rising.
  absl::StatusOr<std::vector<int64_t>> Numbers(absl::string_view kind) const;

  // FAILED_PRECONDITION if a newer release wrote any of its files.
  absl::Status CheckFormat() const;
  // Gives a file of one frame the current format, so that older releases refuse it.
  absl::Status Upgrade(const std::string& name) const;

  absl::Status Remove(const std::string& name) const { return disk->Remove(path / name); }
  // Renames a damaged file so that it can be inspected, and logs the new name after `reason`.
  absl::Status SetAside(const std::string& name, absl::string_view reason) const;

  std::filesystem::path path;
  Disk* disk = &Disk::Real();
};

}  // namespace rlserve
