#include "agents/replay/replay.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <type_traits>

#include "core/archive.h"
#include "core/status.h"

namespace rlserve {
namespace {

constexpr size_t kPageBytes = 1 << 20;

// Most fields are a number or a few, which a call would take longer to reach than to copy.
void CopyField(void* target, const void* source, size_t bytes) {
  const auto copy_ends = [&]<size_t kBytes>(std::integral_constant<size_t, kBytes>) {
    std::memcpy(target, source, kBytes);
    std::memcpy(static_cast<char*>(target) + bytes - kBytes,
                static_cast<const char*>(source) + bytes - kBytes, kBytes);
  };
  if (bytes >= 8 && bytes <= 16) return copy_ends(std::integral_constant<size_t, 8>());
  if (bytes >= 2 && bytes <= 4) return copy_ends(std::integral_constant<size_t, 2>());
  std::memcpy(target, source, bytes);
}

Space WithoutImages(const Space& space) {
  if (space.children().empty()) return ImagesOf(space).empty() ? space : Space();
  std::vector<Space> children;
  for (const Space& child : space.children()) children.push_back(WithoutImages(child));
  return Space::Tuple(std::move(children));
}

// Calls plain(first byte, bytes per row) for each column that is not an image, and image(the same,
// its cut, the index of its first reference) for each that is.
template <class Columns, class Plain, class Framed>
void ForEachColumn(Columns& experience, std::span<const std::optional<FrameCut>> cuts, Plain plain,
                   Framed image) {
  size_t index = 0, reference = 0;
  Experience::ForEachColumn(experience, [&](auto* column, size_t bytes) {
    if (index >= cuts.size() || !cuts[index++]) return plain(column, bytes);
    const FrameCut& cut = *cuts[index - 1];
    if constexpr (std::is_same_v<std::remove_cvref_t<decltype(*column)>, char>) {
      image(column, bytes, cut, reference);
    }
    reference += cut.count;
  });
}

}  // namespace

int64_t Replay::RecordBytes(const Spaces& spaces) {
  return static_cast<int64_t>(Replay(spaces, 1, kMaxBytes).record_bytes_);
}

absl::StatusOr<Replay> Replay::Make(const Spaces& spaces, int32_t capacity, int64_t max_bytes) {
  const int64_t most = max_bytes / RecordBytes(spaces);
  if (capacity > most) {
    return TooLarge("replay_capacity is ", capacity, ", but only ", most, " transitions of ",
                    RecordBytes(spaces), " bytes fit in a replay memory's ", max_bytes >> 30,
                    " GiB");
  }
  return Replay(spaces, capacity, max_bytes);
}

Replay::Replay(const Spaces& spaces, int32_t capacity, int64_t max_bytes)
    : plain_spaces_{WithoutImages(spaces.observation), spaces.action},
      capacity_(capacity),
      max_bytes_(max_bytes) {
  const std::span<const Space::Leaf> leaves = spaces.observation.leaves();
  for (const size_t first_column : {size_t{0}, leaves.size() + spaces.action.leaves().size()}) {
    for (const Image& image : ImagesOf(spaces.observation)) {
      const FrameCut cut(image, leaves[image.leaf].dtype);
      cuts_.resize(first_column + image.leaf);
      cuts_.emplace_back(cut);
      frame_bytes_.insert(frame_bytes_.end(), cut.count, cut.bytes);
    }
  }
  const Experience layout(plain_spaces_);
  record_bytes_ = frame_bytes_.size() * sizeof(Frames::Reference);
  Experience::ForEachColumn(layout, [&](const void*, size_t bytes) { record_bytes_ += bytes; });
  if (!cuts_.empty()) record_bytes_ += -record_bytes_ % alignof(Frames::Reference);
  page_shift_ = std::bit_width(std::min<size_t>(kPageBytes / record_bytes_, capacity) / 2);
}

int64_t Replay::allocated_bytes() const {
  return static_cast<int64_t>(pages_.size() * record_bytes_ << page_shift_) + frames_.bytes();
}

int64_t Replay::ExpectedBytes() const {
  // A step adds one frame, and those of Atari's games shrink to between a third and a twentieth.
  constexpr int kCompression = 16;
  const int64_t frame = frame_bytes_.empty() ? 0 : std::ranges::max(frame_bytes_) / kCompression;
  return std::min(max_bytes_, capacity_ * (static_cast<int64_t>(record_bytes_) + frame));
}

char* Replay::Record(int64_t number) const {
  const size_t slot = (number - first_) % capacity_;
  return pages_[slot >> page_shift_].get() + (slot & ((1 << page_shift_) - 1)) * record_bytes_;
}

std::span<Frames::Reference> Replay::References(char* record) const {
  if (frame_bytes_.empty()) return {};
  return {reinterpret_cast<Frames::Reference*>(record), frame_bytes_.size()};
}

void Replay::DropOldest() {
  if (!frame_bytes_.empty()) {
    for (const Frames::Reference frame : References(Record(begin_))) frames_.Release(frame);
  }
  ++begin_;
}

// What is left is the longest run of newest records that fits, whichever came before them. So a
// memory that is read from an earlier record on ends up with the same.
void Replay::FitFrames() {
  const int64_t room = max_bytes_ - capacity_ * static_cast<int64_t>(record_bytes_);
  while (frames_.bytes() > room && size() > 1) DropOldest();
}

char* Replay::NewRecord() {
  if (size() == capacity_) DropOldest();
  if (const int64_t used = end_ - first_;
      used < capacity_ && used == pages_.size() << page_shift_) {
    pages_.push_back(std::make_unique_for_overwrite<char[]>(record_bytes_ << page_shift_));
  }
  return Record(end_++);
}

void Replay::PackAll(const Experience& experience) {
  chosen_.resize(experience.rows());
  for (char*& record : chosen_) record = NewRecord();
  size_t offset = 0;
  Experience::ForEachColumn(experience, [&](const void* column, size_t bytes) {
    const char* row = static_cast<const char*>(column);
    for (char* record : chosen_) {
      CopyField(record + offset, row, bytes);
      row += bytes;
    }
    offset += bytes;
  });
}

char* Replay::Pack(const Experience& experience, int row, Cuts cuts) {
  char* const record = NewRecord();
  char* field = record + References(record).size_bytes();
  ForEachColumn(
      experience, cuts,
      [&](const void* column, size_t bytes) {
        CopyField(field, static_cast<const char*>(column) + row * bytes, bytes);
        field += bytes;
      },
      [&](const char* column, size_t bytes, const FrameCut& cut, size_t reference) {
        frames_.Add(column + row * bytes, cut, References(record).subspan(reference, cut.count));
      });
  return record;
}

void Replay::Append(const Experience& experience, int row) {
  Pack(experience, row, cuts_);
  if (!frame_bytes_.empty()) FitFrames();
}

void Replay::Sample(Random& random, Experience& batch) {
  chosen_.resize(batch.rows());
  for (char*& record : chosen_) {
    record = Record(begin() + random.Below(size()));
    __builtin_prefetch(record);
    __builtin_prefetch(record + record_bytes_ - 1);
  }
  Unpack(batch, cuts_);
}

void Replay::Gather(std::span<const int64_t> numbers, Experience& batch) {
  chosen_.resize(numbers.size());
  std::ranges::transform(numbers, chosen_.begin(), [&](int64_t number) { return Record(number); });
  Unpack(batch, cuts_);
}

void Replay::Unpack(Experience& batch, Cuts cuts) {
  size_t offset = frame_bytes_.size() * sizeof(Frames::Reference);
  ForEachColumn(
      batch, cuts,
      [&](void* column, size_t bytes) {
        char* row = static_cast<char*>(column);
        for (const char* record : chosen_) {
          CopyField(row, record + offset, bytes);
          row += bytes;
        }
        offset += bytes;
      },
      [&](char* row, size_t bytes, const FrameCut& cut, size_t reference) {
        for (char* record : chosen_) {
          frames_.Read(References(record).subspan(reference, cut.count), cut, row);
          row += bytes;
        }
      });
}

// Records are stored as pieces of Experience, whose reader checks that they lie in the spaces. The
// images are left out of a piece, and their frames follow it, still compressed.
void Replay::SerializeRecords(int64_t from, int64_t to, Archive& archive) {
  if (archive.reading() && size() == 0) first_ = begin_ = end_ = from;
  archive.Require(!archive.reading() || (from == end_ && from >= 0), "the order of replay records");
  Experience piece(plain_spaces_);
  Frames::Catalog catalog;
  const auto serialize_frames = [&](char* record) {
    for (size_t i = 0; Frames::Reference & frame : References(record)) {
      frames_.Serialize(frame, frame_bytes_[i++], catalog, archive);
    }
  };
  for (; from < to && archive.ok(); from += piece.rows()) {
    if (archive.reading()) {
      archive(piece);
      archive.Require(piece.rows() > 0 && piece.rows() <= to - from, "the count of replay records");
      if (archive.ok() && frame_bytes_.empty()) {
        PackAll(piece);
        continue;
      }
      for (int row = 0; archive.ok() && row < piece.rows(); ++row) {
        serialize_frames(Pack(piece, row, {}));
        FitFrames();
      }
    } else {
      piece.Resize(static_cast<int>(std::min<int64_t>(to - from, 1 << page_shift_)));
      chosen_.resize(piece.rows());
      for (int row = 0; row < piece.rows(); ++row) chosen_[row] = Record(from + row);
      Unpack(piece, {});
      archive(piece);
      std::ranges::for_each(chosen_, serialize_frames);
    }
  }
}

}  // namespace rlserve
