// Which of an Interact stream's decisions can still be rewarded.
#pragma once

#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"

namespace rlserve {

// Numbers each lane's decisions, and mirrors the outcomes that Streams holds back, so that a
// request can be checked without the agent's lock. Not thread-safe.
class WaitingSteps {
 public:
  // Where a reward for some decision goes.
  struct Place {
    int32_t lane;
    // As in Steps::LateReward; 0 for the lane's open decision, whose outcome is not known yet.
    int32_t age = 0;
  };

  WaitingSteps(int lane_count, int delay);

  // The id of the decision that the lane has open, or will have next.
  uint64_t OpenDecision(int32_t lane) const;
  // An error's message continues "X names a decision ".
  absl::StatusOr<Place> Find(uint64_t decision) const;

  // Closes the lane's open decision.
  void Close(int32_t lane, bool abandoned);

 private:
  size_t Slot(int32_t lane, uint64_t number) const { return lane * delay_ + number % delay_; }

  const size_t delay_;
  // Random, so that an id from another stream is not taken for one of these.
  const uint64_t first_id_;
  std::vector<uint64_t> closed_;  // Per lane.
  std::vector<bool> abandoned_;   // A ring for each lane.
};

}  // namespace rlserve
