// The steps of an Interact stream that wait for late rewards.
#pragma once

#include <cstdint>
#include <deque>
#include <vector>

#include "absl/status/statusor.h"
#include "server/hosting/backlog.h"

namespace rlserve {

// Holds back the outcomes of each lane's latest decisions. Not thread-safe.
class WaitingSteps {
 public:
  // Where a reward for some decision goes.
  struct Place {
    int32_t lane;
    // Valid until the next Hold. Null for the lane's open decision, whose outcome is not known yet.
    double* reward;
  };

  WaitingSteps(int lane_count, int delay);

  // The id of the decision that the lane has open, or will have next.
  uint64_t OpenDecision(int32_t lane) const;
  // An error's message continues "X names a decision ".
  absl::StatusOr<Place> Find(uint64_t decision);

  // Closes the lane's open decision with a transition, or with a cut if its episode was abandoned.
  // What has now waited long enough is added to `due`.
  void Hold(int32_t lane, Delivery outcome, std::vector<Delivery>& due);
  void ReleaseAll(std::vector<Delivery>& due);

 private:
  struct Lane {
    uint64_t closed = 0;
    std::deque<Delivery> outcomes;  // Of the last of the closed decisions.
  };

  const int delay_;
  // Random, so that an id from another stream is not taken for one of these.
  const uint64_t first_id_;
  std::vector<Lane> lanes_;
};

}  // namespace rlserve
