#include "server/store/checkpoints.h"

#include <algorithm>
#include <future>
#include <set>

#include "absl/strings/match.h"
#include "absl/strings/str_format.h"
#include "core/archive.h"
#include "core/status.h"

namespace rlserve {
namespace {

constexpr char kCheckpoint[] = "checkpoint";
constexpr int64_t kLargestSegment = 1 << 16;
// A shorter one is written again with its successor, so that frequent saves leave few files.
constexpr int64_t kSmallestSegment = 1 << 10;
// The buffer of a larger one would be new memory each time, which costs more than filling it.
constexpr int64_t kSegmentBytes = 8 << 20;

int64_t SegmentLength(const RecordLog& log) {
  // A window of games does not say what it takes.
  if (log.allocated_bytes() == 0) return kSmallestSegment;
  const int64_t record_bytes =
      log.allocated_bytes() / std::max<int64_t>(log.end() - log.begin(), 1);
  return std::clamp(kSegmentBytes / (record_bytes + 1), kSmallestSegment, kLargestSegment);
}

// Drops the segments that `log` has forgotten, and a last one that is to be written again.
void Trim(const RecordLog& log, std::vector<Segment>& segments) {
  std::erase_if(segments, [&](const Segment& segment) { return segment.second <= log.begin(); });
  if (!segments.empty() && segments.back().second < log.end() &&
      segments.back().second - segments.back().first < kSmallestSegment) {
    segments.pop_back();
  }
}

std::string CheckpointName(int64_t number) { return Numbered(kCheckpoint, number, 8); }

std::string SegmentName(const Segment& segment) {
  return absl::StrFormat("replay-%012d-%012d", segment.first, segment.second);
}

absl::StatusOr<std::vector<int64_t>> NewestFirst(const Folder& folder) {
  ASSIGN_OR_RETURN(std::vector<int64_t> numbers, folder.Numbers(kCheckpoint));
  if (numbers.empty()) return absl::DataLossError(folder.path.string() + " has no checkpoint");
  std::ranges::reverse(numbers);
  return numbers;
}

absl::Status About(const Folder& folder, const std::string& name, const absl::Status& status) {
  return status.ok() ? status : Annotate(status, (folder.path / name).string());
}

std::string WriteRecords(RecordLog& log, int64_t from, int64_t to) {
  Archive archive;
  log.SerializeRecords(from, to, archive);
  return archive.Take();
}

absl::Status ReadRecords(absl::string_view bytes, int64_t from, int64_t to, RecordLog& log) {
  Archive archive(bytes);
  log.SerializeRecords(from, to, archive);
  return archive.Finish();
}

// A log's numbers have no gaps, so the records before a lost segment are repeated in its place.
// If there are none, the log begins after it.
absl::Status Bridge(const Segment& lost, RecordLog& log) {
  if (log.begin() == log.end()) {
    return ReadRecords(WriteRecords(log, log.end(), log.end()), lost.second, lost.second, log);
  }
  for (int64_t from = lost.first; from < lost.second;) {
    const int64_t count = std::min(lost.second - from, log.end() - log.begin());
    const std::string copies = WriteRecords(log, log.end() - count, log.end());
    RETURN_IF_ERROR(ReadRecords(copies, from, from + count, log));
    from += count;
  }
  return absl::OkStatus();
}

}  // namespace

void Manifest::Serialize(Archive& archive) {
  archive(segments);
  for (const auto& [from, to] : segments) {
    archive.Require(from >= 0 && from <= to && to - from <= kLargestSegment, "a segment's range");
  }
  if (archive.reading() && archive.Finish().ok()) return;  // Format 1 ends here.
  archive(position, unfinished);
  archive.Require(position >= 0 && position < int64_t{1} << 62, "the position in the journal");
}

absl::StatusOr<Checkpoint> Checkpoints::Peek(const Folder& folder) {
  ASSIGN_OR_RETURN(const std::vector<int64_t> numbers, NewestFirst(folder));
  const std::string name = CheckpointName(numbers[0]);
  ASSIGN_OR_RETURN(const std::vector<std::string> frames, folder.Read(name, 2));
  Checkpoint checkpoint{frames[0]};
  RETURN_IF_ERROR(About(folder, name, LoadFromBytes(frames[1], checkpoint.manifest)));
  return checkpoint;
}

absl::StatusOr<int> Checkpoints::Load(const Folder& folder, Begin begin, Finish finish) {
  ASSIGN_OR_RETURN(const std::vector<int64_t> numbers, NewestFirst(folder));
  absl::Status first_failure;
  for (const bool mend : {false, true}) {
    Damage damage;
    for (const int64_t number : numbers) {
      const std::string name = CheckpointName(number);
      const absl::Status status = LoadOne(folder, name, mend, begin, finish, damage);
      if (absl::IsDataLoss(status)) {
        first_failure.Update(status);
        damage.emplace_back(name, absl::StrCat(status.message(), "; passing over ", name));
        continue;
      }
      RETURN_IF_ERROR(status);
      newest_ = number;
      for (const auto& [file, reason] : damage) RETURN_IF_ERROR(folder.SetAside(file, reason));
      return static_cast<int>(damage.size());
    }
  }
  return first_failure;
}

absl::Status Checkpoints::LoadOne(const Folder& folder, const std::string& name, bool mend,
                                  Begin begin, Finish finish, Damage& damage) {
  ASSIGN_OR_RETURN(const std::vector<std::string> frames, folder.Read(name, 3));
  manifest_ = {};
  RETURN_IF_ERROR(About(folder, name, LoadFromBytes(frames[1], manifest_)));
  const std::vector<Segment>& segments = manifest_.segments;
  ASSIGN_OR_RETURN(RecordLog* const log, begin());
  if (log == nullptr && !segments.empty()) {
    return About(folder, name, absl::DataLossError("it belongs to another agent"));
  }
  sound_segments_ = segments.size();
  // Each is read and checked while the one before it is unpacked.
  const auto read = [&](size_t index) { return folder.Read(SegmentName(segments[index]), 1); };
  auto next = std::async(std::launch::deferred, read, size_t{0});
  for (size_t index = 0; index < segments.size(); ++index) {
    const auto [from, to] = segments[index];
    const std::string file = SegmentName(segments[index]);
    const absl::StatusOr<std::vector<std::string>> records = next.get();
    if (index + 1 < segments.size()) next = std::async(read, index + 1);
    if (!absl::IsDataLoss(records.status())) {
      RETURN_IF_ERROR(records.status());
      RETURN_IF_ERROR(About(folder, file, ReadRecords(records->front(), from, to, *log)));
      continue;
    }
    damage.emplace_back(
        file, absl::StrCat(records.status().message(), "; ",
                           mend ? absl::StrCat("going on without its ", to - from, " records")
                                : "going back to a checkpoint that does not need it"));
    if (!mend) return records.status();
    sound_segments_ = std::min(sound_segments_, index);
    RETURN_IF_ERROR(About(folder, file, Bridge(segments[index], *log)));
  }
  return About(folder, name, finish(frames[2]));
}

absl::StatusOr<std::vector<Segment>> Checkpoints::WriteAhead(const Folder& folder, RecordLog& log,
                                                             Unlocked unlocked) const {
  std::vector<Segment> segments(manifest_.segments.begin(),
                                manifest_.segments.begin() + sound_segments_);
  // Not past the present end, or a fast learner could keep this going for ever.
  const int64_t end = log.end();
  bool wrote = false;
  for (;; wrote = true) {
    Trim(log, segments);
    const int64_t from = segments.empty() ? log.begin() : segments.back().second;
    const Segment next(from, from + SegmentLength(log));
    if (next.second > end) break;
    const std::string records = WriteRecords(log, next.first, next.second);
    RETURN_IF_ERROR(unlocked([&] { return folder.Write(SegmentName(next), {records}); }));
    segments.push_back(next);
  }
  if (wrote) RETURN_IF_ERROR(unlocked([&] { return folder.Sync(); }));
  return segments;
}

void Checkpoints::Capture(RecordLog& log, Checkpoint& checkpoint) {
  std::vector<Segment>& segments = checkpoint.manifest.segments;
  Trim(log, segments);
  // A log that has lost all its records gets an empty segment, which says where it stands.
  while ((segments.empty() ? 0 : segments.back().second) < log.end()) {
    const int64_t from = segments.empty() ? log.begin() : segments.back().second;
    segments.emplace_back(from, std::min(from + SegmentLength(log), log.end()));
    checkpoint.new_segments.push_back(WriteRecords(log, from, segments.back().second));
  }
}

absl::Status Checkpoints::Write(const Folder& folder, const Checkpoint& checkpoint) {
  Manifest manifest = checkpoint.manifest;
  const size_t first_new = manifest.segments.size() - checkpoint.new_segments.size();
  for (size_t index = first_new; const std::string& records : checkpoint.new_segments) {
    RETURN_IF_ERROR(folder.Write(SegmentName(manifest.segments[index++]), {records}));
  }
  // A checkpoint must not outlive a power cut without its segments.
  if (!checkpoint.new_segments.empty()) RETURN_IF_ERROR(folder.Sync());
  RETURN_IF_ERROR(folder.Write(CheckpointName(newest_ + 1),
                               {checkpoint.summary, SaveToBytes(manifest), checkpoint.state}));
  RETURN_IF_ERROR(folder.Sync());

  std::set<std::string> needed = {CheckpointName(newest_), CheckpointName(newest_ + 1)};
  for (const Segment& segment : manifest_.segments) needed.insert(SegmentName(segment));
  for (const Segment& segment : manifest.segments) needed.insert(SegmentName(segment));
  // What cannot be removed now goes after the next checkpoint.
  for (const std::string& name : folder.List().value_or(std::vector<std::string>())) {
    const bool is_segment = absl::StartsWith(name, "replay-") && !absl::StrContains(name, '.');
    if ((is_segment || NumberIn(name, kCheckpoint) >= 0) && !needed.contains(name)) {
      folder.Remove(name).IgnoreError();
    }
  }
  ++newest_;
  manifest_ = std::move(manifest);
  sound_segments_ = manifest_.segments.size();
  return absl::OkStatus();
}

}  // namespace rlserve
