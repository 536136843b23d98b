// A replay memory.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "agents/learner.h"
#include "agents/replay/experience.h"
#include "agents/replay/frames.h"

namespace rlserve {

// The newest `capacity` rows of experience. Each is packed into consecutive bytes, so that drawing
// it costs one cache miss, in pages that are allocated as they fill. Of an image it holds only
// references to frames, which rows share. If the frames would take it past its limit of bytes, it
// keeps fewer rows.
class Replay : public RecordLog {
 public:
  static constexpr int64_t kMaxBytes = int64_t{8} << 30;

  // Not counting frames.
  static int64_t RecordBytes(const Spaces& spaces);
  // RESOURCE_EXHAUSTED if its records alone would pass `max_bytes`.
  static absl::StatusOr<Replay> Make(const Spaces& spaces, int32_t capacity,
                                     int64_t max_bytes = kMaxBytes);

  int64_t begin() const override { return begin_; }
  int64_t end() const override { return end_; }
  int64_t size() const { return end() - begin(); }
  int64_t allocated_bytes() const override;
  // What it is likely to take when full. Frames that hardly compress take more.
  int64_t ExpectedBytes() const;

  void Append(const Experience& experience, int row);

  // Fills every row of `batch` with a record drawn uniformly, with replacement. Needs size() > 0.
  void Sample(Random& random, Experience& batch);
  // Fills the rows of `batch` with the records that have these numbers, which must be held.
  void Gather(std::span<const int64_t> numbers, Experience& batch);

  void SerializeRecords(int64_t from, int64_t to, Archive& archive) override;

 private:
  // For each column of an Experience, how it is cut into frames if it is an image. Empty for an
  // Experience without images.
  using Cuts = std::span<const std::optional<FrameCut>>;

  Replay(const Spaces& spaces, int32_t capacity, int64_t max_bytes);

  // A record is its references to frames, and then the bytes of the other columns.
  char* Record(int64_t number) const;
  std::span<Frames::Reference> References(char* record) const;
  // Makes room for the newest record.
  char* NewRecord();
  // Stores a row as the newest record, but leaves its references to the caller if `cuts` is empty.
  char* Pack(const Experience& experience, int row, Cuts cuts);
  // Stores every row, a column at a time. Only for a memory without images.
  void PackAll(const Experience& experience);
  // Copies the records in `chosen_` to the rows of `batch`.
  void Unpack(Experience& batch, Cuts cuts);
  void DropOldest();
  void FitFrames();

  Spaces plain_spaces_;  // Without the images.
  std::vector<std::optional<FrameCut>> cuts_;
  std::vector<int> frame_bytes_;  // For each reference of a record.
  Frames frames_;
  int64_t capacity_;
  int64_t max_bytes_;
  size_t record_bytes_;
  int page_shift_;  // A page holds 1 << page_shift_ records.
  std::vector<std::unique_ptr<char[]>> pages_;
  int64_t first_ = 0;  // The number of the first record appended or read.
  int64_t begin_ = 0;
  int64_t end_ = 0;
  std::vector<char*> chosen_;
};

}  // namespace rlserve
