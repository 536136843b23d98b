// A replay memory.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "agents/learner.h"
#include "agents/replay/experience.h"

namespace rlserve {

// The newest `capacity` rows of experience. Each is packed into consecutive bytes, so that drawing
// it costs one cache miss, in pages that are allocated as they fill.
class Replay : public RecordLog {
 public:
  static constexpr int64_t kMaxBytes = int64_t{8} << 30;

  static int64_t RecordBytes(const Spaces& spaces);
  // RESOURCE_EXHAUSTED if it would pass kMaxBytes when full.
  static absl::StatusOr<Replay> Make(const Spaces& spaces, int32_t capacity);

  int64_t begin() const override { return std::max(first_, end_ - capacity_); }
  int64_t end() const override { return end_; }
  int64_t size() const { return end() - begin(); }
  int64_t allocated_bytes() const;

  void Append(const Experience& experience, int row);

  // Fills every row of `batch` with a record drawn uniformly, with replacement. Needs size() > 0.
  void Sample(Random& random, Experience& batch);

  void SerializeRecords(int64_t from, int64_t to, Archive& archive) override;

 private:
  Replay(const Spaces& spaces, int32_t capacity);

  char* Record(int64_t number) const;
  // Copies the records in `chosen_` to the rows of `batch`.
  void Unpack(Experience& batch) const;

  Spaces spaces_;
  int64_t capacity_;
  size_t record_bytes_;
  int page_shift_;  // A page holds 1 << page_shift_ records.
  std::vector<std::unique_ptr<char[]>> pages_;
  int64_t first_ = 0;  // The number of the first record appended or read.
  int64_t end_ = 0;
  std::vector<const char*> chosen_;
};

}  // namespace rlserve
