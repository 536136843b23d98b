#include "agents/replay/replay.h"

#include <bit>
#include <cstring>

#include "core/archive.h"
#include "core/status.h"

namespace rlserve {
namespace {

constexpr size_t kPageBytes = 1 << 20;

}  // namespace

int64_t Replay::RecordBytes(const Spaces& spaces) {
  int64_t total = 0;
  const Experience layout(spaces);
  Experience::ForEachColumn(layout, [&](const void*, size_t bytes) { total += bytes; });
  return total;
}

absl::StatusOr<Replay> Replay::Make(const Spaces& spaces, int32_t capacity) {
  const int64_t most = kMaxBytes / RecordBytes(spaces);
  if (capacity > most) {
    return TooLarge("replay_capacity is ", capacity, ", but only ", most, " transitions of ",
                    RecordBytes(spaces), " bytes fit in a replay memory's ", kMaxBytes >> 30,
                    " GiB");
  }
  return Replay(spaces, capacity);
}

Replay::Replay(const Spaces& spaces, int32_t capacity)
    : spaces_(spaces),
      capacity_(capacity),
      record_bytes_(RecordBytes(spaces)),
      page_shift_(std::bit_width(std::min<size_t>(kPageBytes / record_bytes_, capacity) / 2)) {}

int64_t Replay::allocated_bytes() const { return pages_.size() * record_bytes_ << page_shift_; }

char* Replay::Record(int64_t number) const {
  const size_t slot = (number - first_) % capacity_;
  return pages_[slot >> page_shift_].get() + (slot & ((1 << page_shift_) - 1)) * record_bytes_;
}

void Replay::Append(const Experience& experience, int row) {
  if (size() < capacity_ && size() == pages_.size() << page_shift_) {
    pages_.push_back(std::make_unique_for_overwrite<char[]>(record_bytes_ << page_shift_));
  }
  char* field = Record(end_++);
  Experience::ForEachColumn(experience, [&](const void* column, size_t bytes) {
    std::memcpy(field, static_cast<const char*>(column) + row * bytes, bytes);
    field += bytes;
  });
}

void Replay::Sample(Random& random, Experience& batch) {
  chosen_.resize(batch.rows());
  for (const char*& record : chosen_) {
    record = Record(begin() + random.Below(size()));
    __builtin_prefetch(record);
    __builtin_prefetch(record + record_bytes_ - 1);
  }
  Unpack(batch);
}

void Replay::Unpack(Experience& batch) const {
  size_t offset = 0;
  Experience::ForEachColumn(batch, [&](void* column, size_t bytes) {
    char* row = static_cast<char*>(column);
    for (const char* record : chosen_) {
      std::memcpy(row, record + offset, bytes);
      row += bytes;
    }
    offset += bytes;
  });
}

// Records are stored as pieces of Experience, whose reader checks that they lie in the spaces.
void Replay::SerializeRecords(int64_t from, int64_t to, Archive& archive) {
  if (archive.reading() && size() == 0) first_ = end_ = from;
  archive.Require(!archive.reading() || (from == end_ && from >= 0), "the order of replay records");
  Experience piece(spaces_);
  for (; from < to && archive.ok(); from += piece.rows()) {
    if (archive.reading()) {
      archive(piece);
      archive.Require(piece.rows() > 0 && piece.rows() <= to - from, "the count of replay records");
      for (int row = 0; archive.ok() && row < piece.rows(); ++row) Append(piece, row);
    } else {
      piece.Resize(static_cast<int>(std::min<int64_t>(to - from, 1 << page_shift_)));
      chosen_.resize(piece.rows());
      for (int row = 0; row < piece.rows(); ++row) chosen_[row] = Record(from + row);
      Unpack(piece);
      archive(piece);
    }
  }
}

}  // namespace rlserve
