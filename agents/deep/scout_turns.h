// When a scout and the learned policy change places in guiding exploration.
#pragma once

#include <algorithm>
#include <cstdint>

#include "agents/transitions.h"
#include "core/archive.h"

namespace rlserve {

class ScoutTurns {
 public:
  // A turn lasts at least `steps` steps of each lane; 0 means no scouts.
  explicit ScoutTurns(int steps) : steps_(steps) {}

  bool enabled() const { return steps_ > 0; }

  // Counts a row. A turn ends with an episode, unless that would more than double it.
  bool EndsWith(const Transitions& transitions, int row) {
    if (!transitions.lanes.empty()) highest_lane_ = std::max(highest_lane_, transitions.lanes[row]);
    const int64_t length = steps_ * (int64_t{highest_lane_} + 1);
    if (++steps_in_turn_ < (transitions.ends_episode(row) ? 1 : 2) * length) return false;
    steps_in_turn_ = 0;
    return true;
  }

  void Serialize(Archive& archive) { archive(highest_lane_, steps_in_turn_); }

 private:
  int steps_;
  int32_t highest_lane_ = 0;
  int64_t steps_in_turn_ = 0;
};

}  // namespace rlserve
