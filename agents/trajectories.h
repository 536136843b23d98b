// Experience as it travels from a worker.
#pragma once

#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "agents/transitions.h"

namespace rlserve {

// Consecutive steps of environments that are stepped together and reset as their episodes end. Row
// `step * lane_count + lane` is a transition, and its next observation is not kept a second time.
struct Trajectories {
  explicit Trajectories(const Spaces& spaces)
      : observations(spaces.observation),
        actions(spaces.action),
        final_observations(spaces.observation) {}

  int rows() const { return static_cast<int>(rewards.size()); }
  bool ends_episode(int row) const { return (terminated[row] | truncated[row]) != 0; }

  // Forgets its steps, and starts from what some lanes see.
  void Begin(const Batch& seen, const Masks& seen_masks);
  // Adds a step of those lanes, after which they see this.
  void Append(const Transitions& step, const Batch& seen, const Masks& seen_masks);

  // Gives `take` the rows [begin, end), `most` at a time, until it fails. Their lanes are numbered
  // from 0.
  absl::Status Expand(int begin, int end, int most,
                      absl::FunctionRef<absl::Status(Transitions)> take) const;

  // Whether the lengths of its columns agree. Serialize leaves that to be asked.
  bool IsWhole() const;
  void Serialize(Archive& archive);

  int lane_count = 0;
  // These two have a step more than the rest: what the lanes see after the last.
  Batch observations;
  Masks masks;
  // As drawn.
  Batch actions;
  std::vector<double> behavior_probabilities;
  std::vector<double> rewards;
  Flags terminated;
  Flags truncated;
  // A row for each transition that ends an episode, in order.
  Batch final_observations;
  Masks final_masks;
};

}  // namespace rlserve
