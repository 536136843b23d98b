#include "agents/td/trajectory.h"

#include <algorithm>

#include "core/archive.h"

namespace rlserve {

void Trajectory::Append(const Transitions& transitions, int row, const Step& step) {
  // Rows outlive their steps, so that a batch seldom has to change its size.
  const int place = static_cast<int>(steps_.size());
  if (place == observations_.rows()) observations_.Resize(2 * place + 1);
  observations_.CopyRow(place, transitions.observations, row);
  steps_.push_back(step);
  if (next_observation_.empty()) next_observation_.Resize(1);
  next_observation_.CopyRow(0, transitions.next_observations, row);
  next_mask_.legal.clear();
  next_mask_.Append(transitions.next_masks, row);
}

void Trajectory::KeepChoice(const Transitions& transitions, int row) {
  actions_.Append(transitions.actions, row);
  if (transitions.masks.empty() && masks_.empty()) return;
  // A step that came without a mask gets one that allows everything.
  masks_.width = static_cast<int>(actions_.space().mask_width());
  masks_.legal.resize(steps_.size() * masks_.width, 1);
  std::ranges::copy(transitions.masks.row(row), masks_.mutable_row(actions_.rows() - 1).begin());
}

void Trajectory::DropFirst() {
  if (++first_ < size()) return;
  for (int index = 0; index < size(); ++index) {
    observations_.CopyRow(index, observations_, RowOf(index));
    if (!actions_.empty()) actions_.CopyRow(index, actions_, RowOf(index));
  }
  if (!actions_.empty()) actions_.Resize(size());
  masks_.legal.erase(
      masks_.legal.begin(),
      masks_.legal.begin() + (masks_.empty() ? 0 : ptrdiff_t{first_} * masks_.width));
  steps_.erase(steps_.begin(), steps_.begin() + first_);
  first_ = 0;
}

void Trajectory::Clear() {
  steps_.clear();
  actions_.Resize(0);
  masks_.clear();
  first_ = 0;
}

void Trajectory::Step::Serialize(Archive& archive) { archive(action, reward, ratio); }

void Trajectory::Serialize(Archive& archive, int64_t mask_width, int action_count) {
  archive(first_, steps_);
  archive.Require(first_ == 0 || (first_ > 0 && first_ < steps_.size()), "a lane's window");
  if (empty()) return;
  observations_.Resize(archive.reading() ? 0 : static_cast<int>(steps_.size()));
  archive(observations_, actions_, masks_, next_observation_, next_mask_);
  const auto has_rows = [&](const Masks& masks, size_t rows) {
    return masks.empty() || (masks.width == mask_width && masks.legal.size() == rows * mask_width);
  };
  const auto in_range = [&](const Step& step) {
    return step.action >= 0 && step.action < action_count;
  };
  archive.Require(observations_.rows() == steps_.size() && next_observation_.rows() == 1 &&
                      (actions_.empty() || actions_.rows() == steps_.size()) &&
                      has_rows(masks_, steps_.size()) && has_rows(next_mask_, 1) &&
                      std::ranges::all_of(steps_, in_range),
                  "a lane's steps");
}

}  // namespace rlserve
