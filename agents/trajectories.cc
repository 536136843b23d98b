#include "agents/trajectories.h"

#include <algorithm>
#include <utility>

#include "core/archive.h"
#include "core/status.h"

namespace rlserve {
namespace {

int CountEnds(const Trajectories& trajectories, int rows) {
  int ends = 0;
  for (int row = 0; row < rows; ++row) ends += trajectories.ends_episode(row);
  return ends;
}

}  // namespace

void Trajectories::Begin(const Batch& seen, const Masks& seen_masks) {
  [](auto&... columns) { (columns.clear(), ...); }(actions, behavior_probabilities, rewards,
                                                   terminated, truncated, final_observations,
                                                   final_masks);
  lane_count = seen.rows();
  observations = seen;
  masks = seen_masks;
}

void Trajectories::Append(const Transitions& step, const Batch& seen, const Masks& seen_masks) {
  const auto append = [&](const auto& source, auto& target) {
    AppendRows(source, 0, lane_count, target);
  };
  append(seen, observations);
  append(seen_masks, masks);
  append(step.actions, actions);
  append(step.behavior_probabilities, behavior_probabilities);
  append(step.rewards, rewards);
  append(step.terminated, terminated);
  append(step.truncated, truncated);
  for (int lane = 0; lane < lane_count; ++lane) {
    if (!step.ends_episode(lane)) continue;
    AppendRows(step.next_observations, lane, lane + 1, final_observations);
    AppendRows(step.next_masks, lane, lane + 1, final_masks);
  }
}

absl::Status Trajectories::Expand(int begin, int end, int most,
                                  absl::FunctionRef<absl::Status(Transitions)> take) const {
  for (int ended = CountEnds(*this, begin); begin < end; begin += most) {
    const int count = std::min(most, end - begin);
    Transitions rows({observations.space(), actions.space()});
    const auto copy = [&](const auto& source, auto& target, int offset = 0) {
      AppendRows(source, begin + offset, begin + offset + count, target);
    };
    copy(observations, rows.observations);
    copy(masks, rows.masks);
    copy(actions, rows.actions);
    copy(behavior_probabilities, rows.behavior_probabilities);
    copy(rewards, rows.rewards);
    copy(terminated, rows.terminated);
    copy(truncated, rows.truncated);
    copy(observations, rows.next_observations, lane_count);
    copy(masks, rows.next_masks, lane_count);
    rows.lanes.resize(count);
    for (int row = 0, lane = begin % lane_count; row < count; ++row) {
      rows.lanes[row] = lane;
      if (++lane == lane_count) lane = 0;
      if (!rows.ends_episode(row)) continue;
      rows.next_observations.CopyRow(row, final_observations, ended);
      std::ranges::copy(final_masks.row(ended++), rows.next_masks.mutable_row(row).begin());
    }
    RETURN_IF_ERROR(take(std::move(rows)));
  }
  return absl::OkStatus();
}

bool Trajectories::IsWhole() const {
  const size_t count = rewards.size();
  if (lane_count < 1 || count == 0 || count % lane_count != 0 || terminated.size() != count ||
      truncated.size() != count) {
    return false;
  }
  const auto fits = [&](const Masks& column, const Batch& seen) {
    if (masks.empty() || seen.empty()) return column.empty();
    return column.width == actions.space().mask_width() &&
           column.legal.size() == static_cast<size_t>(seen.rows()) * column.width;
  };
  return observations.rows() == count + lane_count && actions.rows() == count &&
         behavior_probabilities.size() == count &&
         final_observations.rows() == CountEnds(*this, rows()) && fits(masks, observations) &&
         fits(final_masks, final_observations);
}

void Trajectories::Serialize(Archive& archive) {
  archive(lane_count, observations, masks, actions, behavior_probabilities, rewards, terminated,
          truncated, final_observations, final_masks);
}

}  // namespace rlserve
