// The transitions that have been uploaded to an agent, which stay in its folder to be trained on.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "server/hosting/agent/inbox.h"
#include "server/store/files.h"

namespace rlserve {

// A folder of chunks, numbered from 0, each the rows of one Transitions without lanes. Together
// they are one lane: a row is followed by its successor unless it is terminated or truncated.
struct LoggedUpload {
  std::string id;
  int chunks = 0;
  int64_t rows = 0;
  // The rows that ended an episode in the original.
  int64_t episodes = 0;
  uint64_t checksum = 0;
};

// Only a chunk or two are in memory at a time, so the data may be larger than any replay. `home` is
// the agent's folder. Not thread-safe: Agent::Lock guards it.
class LoggedData {
 public:
  explicit LoggedData(const Spaces& spaces) : fresh_(spaces), pass_(spaces) {}

  int64_t rows() const { return rows_; }
  // Whether an upload of this name, which is not empty, has been added.
  bool Has(const std::string& upload_id) const;

  // The name in `home` of the next upload's folder.
  std::string NextFolder() const;
  // Takes the upload that has been put there.
  void Add(const LoggedUpload& upload, Inbox& inbox);

  // Whether the learner has yet to be shown some rows.
  bool has_fresh_rows() const { return fresh_.upload < uploads_.size(); }
  // Shows it a few of them.
  absl::Status Introduce(const Folder& home, Inbox& inbox);

  // Takes from 1 to `limit` steps of training: from replay if that has never dropped a row, and
  // otherwise by going through all the rows again and again.
  absl::Status Advance(int64_t limit, const Folder& home, Inbox& inbox);

  void Serialize(Archive& archive);
  // Whether what was read agrees with the inbox.
  bool Fits(const Inbox& inbox) const;

 private:
  struct Upload {
    void Serialize(Archive& archive);

    std::string id;
    int chunks = 0;
  };

  // The next row to be read.
  struct Cursor {
    explicit Cursor(const Spaces& spaces) : loaded(spaces) {}
    void Serialize(Archive& archive);

    int upload = 0;
    int chunk = 0;
    int row = 0;
    int32_t lane = -1;
    // The upload and chunk that `loaded` holds.
    std::optional<std::pair<int, int>> loaded_place;
    Transitions loaded;
  };

  absl::StatusOr<Transitions> Read(Cursor& cursor, int64_t limit, const Folder& home,
                                   Inbox& inbox) const;

  std::vector<Upload> uploads_;
  int64_t rows_ = 0;
  Cursor fresh_;
  Cursor pass_;
};

// Whether the learner has a replay memory from which rows have been dropped.
bool ReplayHasOverflowed(Learner& learner);

}  // namespace rlserve
