// An agent's checkpoints, and the segments of its replay memory.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "agents/learner.h"

namespace rlserve {

// The records [first, second) of a RecordLog, which one file holds.
using Segment = std::pair<int64_t, int64_t>;

// An agent's state in memory, ready to be written while the agent goes on learning.
struct Checkpoint {
  // What a listing shows without loading the agent.
  std::string summary;
  std::string state;
  std::vector<Segment> segments;
  // The contents of the last segments, which are not yet on disk.
  std::vector<std::string> new_segments;
};

// The files `checkpoint-NUMBER` and `replay-FROM-TO` of one folder. It keeps the newest two
// checkpoints and the segments that they name. Not thread-safe.
class Checkpoints {
 public:
  // Makes a new object to read into, and returns its log, or null if it has none.
  using Begin = absl::FunctionRef<absl::StatusOr<RecordLog*>()>;
  // Reads the state into that object.
  using Finish = absl::FunctionRef<absl::Status(absl::string_view state)>;

  static absl::StatusOr<std::string> ReadSummary(const std::filesystem::path& folder);

  // Reads the newest checkpoint that is whole. A damaged one that it passes over is logged, and
  // renamed so that it stays for inspection.
  absl::Status Load(const std::filesystem::path& folder, Begin begin, Finish finish);

  // Copies what is new in `log`, which may be null.
  Checkpoint Capture(std::string summary, std::string state, RecordLog* log) const;
  // After a failure, the earlier checkpoints are as they were.
  absl::Status Write(const std::filesystem::path& folder, const Checkpoint& checkpoint);

 private:
  absl::Status LoadOne(const std::filesystem::path& path, Begin begin, Finish finish);

  int64_t newest_ = -1;
  std::vector<Segment> segments_;  // Those of the newest.
};

}  // namespace rlserve
