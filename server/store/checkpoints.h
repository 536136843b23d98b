// An agent's checkpoints, and the segments of its replay memory.
#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "agents/learner.h"
#include "server/store/files.h"

namespace rlserve {

// The records [first, second) of a RecordLog, which one file holds.
using Segment = std::pair<int64_t, int64_t>;

// How a checkpoint joins the agent's other files.
struct Manifest {
  void Serialize(Archive& archive);

  std::vector<Segment> segments;
  // It holds everything before this position of the journal.
  int64_t position = 0;
  // It holds experience that is yet to be learned, and that its summary does not count.
  bool unfinished = false;
};

// An agent's state in memory, ready to be written while the agent goes on learning.
struct Checkpoint {
  // What a listing shows without loading the agent.
  std::string summary;
  std::string state;
  Manifest manifest;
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
  // Does some work during which the log may grow.
  using Unlocked = absl::FunctionRef<absl::Status(absl::FunctionRef<absl::Status()>)>;

  // The newest one, without its state.
  static absl::StatusOr<Checkpoint> Peek(const Folder& folder);

  // Reads the newest checkpoint that is whole. If each names a damaged segment, it reads the newest
  // that is otherwise whole, with copies of other records in place of the lost ones. It logs what
  // was damaged, renames it so that it stays for inspection, and returns how many files that was.
  absl::StatusOr<int> Load(const Folder& folder, Begin begin, Finish finish);
  // Of the one that was last read or written.
  int64_t position() const { return manifest_.position; }

  // Writes the full segments that `log` has gained, one at a time, so that neither a copy of them
  // all nor a long pause is needed. Returns all of its segments that are on disk.
  absl::StatusOr<std::vector<Segment>> WriteAhead(const Folder& folder, RecordLog& log,
                                                  Unlocked unlocked) const;
  // Copies what `log` has beyond the segments in the manifest, and adds those.
  static void Capture(RecordLog& log, Checkpoint& checkpoint);
  // After a failure, the earlier checkpoints are as they were.
  absl::Status Write(const Folder& folder, const Checkpoint& checkpoint);

 private:
  // The names of files to be set aside, and why.
  using Damage = std::vector<std::pair<std::string, std::string>>;

  absl::Status LoadOne(const Folder& folder, const std::string& name, bool mend, Begin begin,
                       Finish finish, Damage& damage);

  int64_t newest_ = -1;
  Manifest manifest_;
  // How many of its segments, from the first, are known to be whole on disk.
  size_t sound_segments_ = 0;
};

}  // namespace rlserve
