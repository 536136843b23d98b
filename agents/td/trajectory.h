// The steps of one lane that still await their update.
#pragma once

#include <span>
#include <vector>

#include "agents/transitions.h"

namespace rlserve {

// Consecutive steps of an episode, oldest first, and where the last of them led.
class Trajectory {
 public:
  struct Step {
    void Serialize(Archive& archive);

    int action = 0;  // 0 for prediction.
    double reward = 0;
    // For prediction, the importance-sampling ratio; for control, 1 / the behaviour's probability.
    double ratio = 1;
  };

  explicit Trajectory(const Spaces& spaces)
      : observations_(spaces.observation),
        actions_(spaces.action),
        next_observation_(spaces.observation) {}

  bool empty() const { return steps_.empty(); }
  int size() const { return static_cast<int>(steps_.size()) - first_; }
  const Step& operator[](int index) const { return steps_[first_ + index]; }

  // Step `index` was taken from row `RowOf(index)` of these.
  const Batch& observations() const { return observations_; }
  const Batch& actions() const { return actions_; }
  const Masks& masks() const { return masks_; }
  int RowOf(int index) const { return first_ + index; }
  // One row each.
  const Batch& next_observation() const { return next_observation_; }
  const Masks& next_mask() const { return next_mask_; }

  void Append(const Transitions& transitions, int row, const Step& step);
  // Adds the row's action and mask to the step just appended. Call it for every step or for none.
  void KeepChoice(const Transitions& transitions, int row);
  void DropFirst();
  void Clear();

  // What it reads must fit `mask_width` and `action_count`.
  void Serialize(Archive& archive, int64_t mask_width, int action_count);

 private:
  int first_ = 0;
  std::vector<Step> steps_;
  Batch observations_;
  Batch actions_;
  Masks masks_;
  Batch next_observation_;
  Masks next_mask_;
};

}  // namespace rlserve
