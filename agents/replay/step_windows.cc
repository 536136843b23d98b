#include "agents/replay/step_windows.h"

#include <algorithm>
#include <cstring>

#include "core/archive.h"

namespace rlserve {
namespace {

void DropFirstRow(Experience& window) {
  const int rest = window.rows() - 1;
  Experience::ForEachColumn(window, [rest](void* column, size_t bytes) {
    std::memmove(column, static_cast<char*>(column) + bytes, rest * bytes);
  });
  window.Resize(rest);
}

}  // namespace

void StepWindows::Extend(Experience& window, const Transitions& transitions, int row) const {
  const int newest = window.rows() - 1;
  window.observations.CopyRow(newest, transitions.observations, row);
  window.actions.CopyRow(newest, transitions.actions, row);
  window.returns[newest] = 0;
  window.discounts[newest] = 1;

  const std::span<const uint8_t> mask = transitions.next_masks.row(row);
  const size_t width = window.next_masks.width;
  for (int i = 0; i <= newest; ++i) {
    window.returns[i] += window.discounts[i] * transitions.rewards[row];
    window.discounts[i] *= transitions.terminated[row] ? 0 : discount_;
    window.next_observations.CopyRow(i, transitions.next_observations, row);
    uint8_t* const flags = window.next_masks.legal.data() + i * width;
    if (mask.empty()) {
      std::fill_n(flags, width, 1);
    } else {
      std::copy(mask.begin(), mask.end(), flags);
    }
  }
}

void StepWindows::Add(const Transitions& transitions, int row, Replay& replay) {
  if (steps_ == 1 || transitions.lanes.empty()) {
    if (single_.rows() == 0) single_.Resize(1);
    Extend(single_, transitions, row);
    return replay.Append(single_, 0);
  }
  const int lane = transitions.lanes[row];
  while (windows_.size() <= lane) windows_.emplace_back(spaces_);
  Experience& window = windows_[lane];
  window.Resize(window.rows() + 1);
  Extend(window, transitions, row);
  if (transitions.ends_episode(row)) return Cut(lane, replay);
  if (window.rows() < steps_) return;
  replay.Append(window, 0);
  DropFirstRow(window);
}

void StepWindows::Cut(int lane, Replay& replay) {
  if (lane >= windows_.size()) return;
  Experience& window = windows_[lane];
  for (int row = 0; row < window.rows(); ++row) replay.Append(window, row);
  window.Resize(0);
}

void StepWindows::Serialize(Archive& archive) {
  uint64_t lanes = windows_.size();
  archive(lanes);
  for (uint64_t lane = 0; lane < lanes && archive.ok(); ++lane) {
    if (lane == windows_.size()) windows_.emplace_back(spaces_);
    archive(windows_[lane]);
  }
}

}  // namespace rlserve
