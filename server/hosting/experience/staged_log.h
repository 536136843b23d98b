// An upload on its way in.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "server/hosting/agent/agent.h"

namespace rlserve {

// Checks logged rows and writes them to the staging folder a chunk at a time. Unless it is
// committed, it leaves nothing behind. Not thread-safe.
class StagedLog {
 public:
  // Refuses an agent that cannot learn from logged data, and names the algorithms that can.
  static absl::StatusOr<std::unique_ptr<StagedLog>> Begin(std::shared_ptr<Agent> agent,
                                                          const Workshop& workshop);

  // The rows added so far.
  int64_t rows() const { return upload_.rows; }
  int64_t episodes() const { return upload_.episodes; }

  // `episodes` has a number for each row, or is empty if they are all of one sequence. Rows of
  // different episodes may interleave. A row continues its episode's last only if it starts from
  // the observation at which that one arrived, so gaps and shuffled rows do no harm.
  absl::Status Add(const Transitions& rows, std::span<const int64_t> episodes);

  // Hands the rows to the agent, durably. Returns false, and keeps nothing, if the agent has
  // an upload of this name already.
  absl::StatusOr<bool> Commit(const std::string& upload_id);

 private:
  StagedLog(std::shared_ptr<Agent> agent, std::unique_ptr<StagedFolder> staged,
            const Limits& limits);

  // Writes out the buffer; unless it is the last, all but one row, whose successor is not known.
  absl::Status WriteChunk(bool is_last);
  absl::Status HandOver(const Agent::Turn& state);

  const std::shared_ptr<Agent> agent_;
  const Limits& limits_;
  const int chunk_rows_;
  const std::unique_ptr<StagedFolder> staged_;
  LoggedUpload upload_;
  int64_t bytes_ = 0;
  Transitions buffer_;
  std::vector<int64_t> buffered_episodes_;
  Transitions chunk_;  // Its memory serves the next.
};

// Shows the learner every logged row that it has not seen, a turn at a time. CANCELLED if `stop`
// says so first; the next call goes on from there.
absl::Status IntroduceLoggedRows(Agent& agent, absl::FunctionRef<bool()> stop);

}  // namespace rlserve
