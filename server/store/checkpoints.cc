#include "server/store/checkpoints.h"

#include <algorithm>
#include <set>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "absl/strings/strip.h"
#include "core/archive.h"
#include "core/status.h"
#include "server/store/files.h"

namespace rlserve {
namespace {

namespace fs = std::filesystem;

constexpr int64_t kLargestSegment = 1 << 16;
// A shorter one is written again with its successor, so that frequent saves leave few files.
constexpr int64_t kSmallestSegment = 1 << 10;

std::string CheckpointName(int64_t number) { return absl::StrFormat("checkpoint-%08d", number); }

std::string SegmentName(const Segment& segment) {
  return absl::StrFormat("replay-%012d-%012d", segment.first, segment.second);
}

// -1 if it is not a checkpoint's name.
int64_t NumberOf(absl::string_view name) {
  int64_t number = 0;
  return absl::ConsumePrefix(&name, "checkpoint-") && absl::SimpleAtoi(name, &number) ? number : -1;
}

absl::StatusOr<std::vector<int64_t>> NewestFirst(const fs::path& folder) {
  std::vector<int64_t> numbers;
  for (const std::string& name : ListFolder(folder)) {
    if (NumberOf(name) >= 0) numbers.push_back(NumberOf(name));
  }
  if (numbers.empty()) return absl::DataLossError(folder.string() + " has no checkpoint");
  std::ranges::sort(numbers, std::greater());
  return numbers;
}

}  // namespace

absl::StatusOr<std::string> Checkpoints::ReadSummary(const fs::path& folder) {
  ASSIGN_OR_RETURN(const std::vector<int64_t> numbers, NewestFirst(folder));
  ASSIGN_OR_RETURN(const auto frames, ReadFrames(folder / CheckpointName(numbers[0]), 1));
  return frames[0];
}

absl::Status Checkpoints::Load(const fs::path& folder, Begin begin, Finish finish) {
  ASSIGN_OR_RETURN(const std::vector<int64_t> numbers, NewestFirst(folder));
  std::vector<std::pair<fs::path, absl::Status>> damaged;
  for (const int64_t number : numbers) {
    const fs::path path = folder / CheckpointName(number);
    const absl::Status status = LoadOne(path, begin, finish);
    if (absl::IsDataLoss(status)) {
      damaged.emplace_back(path, status);
      continue;
    }
    RETURN_IF_ERROR(status);
    newest_ = number;
    for (const auto& [passed, reason] : damaged) {
      RETURN_IF_ERROR(
          SetAside(passed, absl::StrCat(reason.message(), "; going back to ", path.string())));
    }
    return absl::OkStatus();
  }
  return damaged[0].second;
}

absl::Status Checkpoints::LoadOne(const fs::path& path, Begin begin, Finish finish) {
  const auto about = [](const fs::path& file, const absl::Status& status) {
    return status.ok() ? status : Annotate(status, file.string());
  };
  ASSIGN_OR_RETURN(const std::vector<std::string> frames, ReadFrames(path, 3));
  RETURN_IF_ERROR(about(path, LoadFromBytes(frames[1], segments_)));
  ASSIGN_OR_RETURN(RecordLog* const log, begin());
  if (log == nullptr && !segments_.empty()) {
    return absl::DataLossError(path.string() + " belongs to another agent");
  }
  for (const Segment& segment : segments_) {
    const fs::path file = path.parent_path() / SegmentName(segment);
    ASSIGN_OR_RETURN(const std::vector<std::string> records, ReadFrames(file, 1));
    Archive archive(records[0]);
    log->SerializeRecords(segment.first, segment.second, archive);
    RETURN_IF_ERROR(about(file, archive.Finish()));
  }
  return about(path, finish(frames[2]));
}

Checkpoint Checkpoints::Capture(std::string summary, std::string state, RecordLog* log) const {
  Checkpoint checkpoint{std::move(summary), std::move(state), segments_};
  if (log == nullptr) return checkpoint;
  std::vector<Segment>& segments = checkpoint.segments;
  std::erase_if(segments, [&](const Segment& segment) { return segment.second <= log->begin(); });
  if (!segments.empty() && segments.back().second < log->end() &&
      segments.back().second - segments.back().first < kSmallestSegment) {
    segments.pop_back();
  }
  for (int64_t from = segments.empty() ? log->begin() : segments.back().second; from < log->end();
       from = segments.back().second) {
    segments.emplace_back(from, std::min(from + kLargestSegment, log->end()));
    Archive archive;
    log->SerializeRecords(from, segments.back().second, archive);
    checkpoint.new_segments.push_back(archive.Take());
  }
  return checkpoint;
}

absl::Status Checkpoints::Write(const fs::path& folder, const Checkpoint& checkpoint) {
  std::vector<Segment> segments = checkpoint.segments;
  size_t index = segments.size() - checkpoint.new_segments.size();
  for (const std::string& records : checkpoint.new_segments) {
    RETURN_IF_ERROR(WriteFrames(folder / SegmentName(segments[index++]), {records}));
  }
  // A checkpoint must not outlive a power cut without its segments.
  if (!checkpoint.new_segments.empty()) RETURN_IF_ERROR(SyncFolder(folder));
  RETURN_IF_ERROR(WriteFrames(folder / CheckpointName(newest_ + 1),
                              {checkpoint.summary, SaveToBytes(segments), checkpoint.state}));
  RETURN_IF_ERROR(SyncFolder(folder));

  std::set<std::string> needed = {CheckpointName(newest_), CheckpointName(newest_ + 1)};
  for (const Segment& segment : segments_) needed.insert(SegmentName(segment));
  for (const Segment& segment : segments) needed.insert(SegmentName(segment));
  for (const std::string& name : ListFolder(folder)) {
    const bool ours = NumberOf(name) >= 0 || absl::StartsWith(name, "replay-");
    if (ours && !needed.contains(name)) std::remove((folder / name).c_str());
  }
  ++newest_;
  segments_ = std::move(segments);
  return absl::OkStatus();
}

}  // namespace rlserve
