// Transitions written out by hand, for spaces whose elements are one number.
#pragma once

#include <optional>
#include <vector>

#include "agents/transitions.h"

namespace rlserve {

struct Row {
  double state = 0;
  double action = 0;
  double reward = 0;
  double next_state = 0;
  bool terminated = false;
  bool truncated = false;
  Flags next_mask = {};
  std::optional<int> lane = std::nullopt;
};

inline Row InLane(int lane, Row row) {
  row.lane = lane;
  return row;
}

// The rows, `repeats` times over.
inline Transitions FromRows(const Spaces& spaces, const std::vector<Row>& rows, int repeats = 1) {
  Transitions transitions(spaces);
  const auto append = [](Batch& batch, double number) {
    batch.Resize(batch.rows() + 1);
    batch.Write(batch.rows() - 1, {&number, 1});
  };
  for (size_t i = 0; i < rows.size() * repeats; ++i) {
    const Row& row = rows[i % rows.size()];
    append(transitions.observations, row.state);
    append(transitions.actions, row.action);
    append(transitions.next_observations, row.next_state);
    transitions.rewards.push_back(row.reward);
    transitions.terminated.push_back(row.terminated);
    transitions.truncated.push_back(row.truncated);
    transitions.next_masks.Append({static_cast<int>(row.next_mask.size()), row.next_mask}, 0);
    if (row.lane) transitions.lanes.push_back(*row.lane);
  }
  return transitions;
}

}  // namespace rlserve
