#include "agents/acting.h"

#include <algorithm>
#include <utility>

#include "core/status.h"

namespace rlserve {

absl::Status StepLanes(VectorEnv& envs, Decisions& decisions, Timestep& timestep, Transitions& step,
                       Flags& starts) {
  Observations& seen = timestep.observations;
  // Buffers change hands instead of being copied: whoever gets an old one overwrites it.
  std::swap(step.observations, seen.values);
  std::swap(step.masks, seen.masks);
  RETURN_IF_ERROR(envs.Step(decisions.actions, timestep));
  std::swap(step.actions, decisions.samples.empty() ? decisions.actions : decisions.samples);
  std::swap(step.behavior_probabilities, decisions.probabilities);
  std::swap(step.rewards, timestep.rewards);
  std::swap(step.terminated, timestep.terminated);
  std::swap(step.truncated, timestep.truncated);
  step.next_observations = seen.values;
  step.next_masks = seen.masks;

  const Observations& last = timestep.final_observations;
  for (int row = 0, ended = 0; row < step.rows(); ++row) {
    starts[row] = step.ends_episode(row);
    if (!starts[row]) continue;
    step.next_observations.CopyRow(row, last.values, ended);
    std::ranges::copy(last.masks.row(ended++), step.next_masks.mutable_row(row).begin());
  }
  return absl::OkStatus();
}

}  // namespace rlserve
