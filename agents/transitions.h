// Experience, as every learner receives it.
#pragma once

#include <cstdint>
#include <vector>

#include "core/batch.h"

namespace rlserve {

// A row per transition, already checked against the spaces. Optional columns are empty when absent,
// and one learner may get batches with and without them.
struct Transitions {
  explicit Transitions(const Spaces& spaces)
      : observations(spaces.observation),
        actions(spaces.action),
        next_observations(spaces.observation),
        next_actions(spaces.action) {}

  int rows() const { return static_cast<int>(rewards.size()); }
  bool ends_episode(int row) const { return (terminated[row] | truncated[row]) != 0; }

  // A copy of the rows [begin, end).
  Transitions Slice(int begin, int end) const;
  // Removes every row, and keeps the memory.
  void Clear();
  // Whether every column has a row for each reward, or may be absent and is. Serialize leaves that
  // to be asked.
  bool IsWhole() const;
  void Serialize(Archive& archive);

  Batch observations;
  // As drawn, so a real action may lie beyond its bounds.
  Batch actions;
  std::vector<double> rewards;
  // At the end of an episode, its final observation.
  Batch next_observations;
  Flags terminated;
  Flags truncated;

  Masks masks;
  // Only a terminated row may have no legal action.
  Masks next_masks;
  Batch next_actions;
  std::vector<double> behavior_probabilities;
  // Small numbers from 0, fit to index a vector. The rows of a lane are consecutive in time, within
  // and across batches, until one ends an episode or the lane is cut. Without lanes, rows are
  // unrelated.
  std::vector<int32_t> lanes;
};

// Each appends the rows [begin, end) of a column to another, unless the column is absent.
void AppendRows(const Batch& source, int begin, int end, Batch& target);
void AppendRows(const Masks& source, int begin, int end, Masks& target);
template <class T>
void AppendRows(const std::vector<T>& source, int begin, int end, std::vector<T>& target) {
  if (!source.empty()) target.insert(target.end(), source.begin() + begin, source.begin() + end);
}

}  // namespace rlserve
