// Transitions joined into n-step experience.
#pragma once

#include <vector>

#include "agents/replay/experience.h"
#include "agents/replay/replay.h"
#include "agents/transitions.h"

namespace rlserve {

// Holds each lane's latest transitions until they span `steps` steps or their episode ends, and
// then appends them to a replay memory. A row without a lane goes there at once, as a single step.
class StepWindows {
 public:
  StepWindows(const Spaces& spaces, int steps, double discount)
      : spaces_(spaces), steps_(steps), discount_(discount), single_(spaces) {}

  void Add(const Transitions& transitions, int row, Replay& replay);
  // Ends the lane's episode as if it had been truncated.
  void Cut(int lane, Replay& replay);

  void Serialize(Archive& archive);

 private:
  void Extend(Experience& window, const Transitions& transitions, int row) const;

  Spaces spaces_;
  int steps_;
  double discount_;
  // A lane's rows, oldest first, all run up to its latest observation.
  std::vector<Experience> windows_;
  Experience single_;
};

}  // namespace rlserve
