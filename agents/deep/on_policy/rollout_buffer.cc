#include "agents/deep/on_policy/rollout_buffer.h"

#include <algorithm>

#include "core/archive.h"

namespace rlserve {
namespace {

int64_t ElementBytes(const Space& space) {
  int64_t bytes = 0;
  for (const Space::Leaf& leaf : space.leaves()) bytes += leaf.size * SizeOf(leaf.dtype);
  return bytes;
}

}  // namespace

RolloutBuffer::RolloutBuffer(const Spaces& spaces, int memory_size)
    : observations_(spaces.observation),
      actions_(spaces.action),
      masks_{.width = static_cast<int>(spaces.action.mask_width())},
      ends_(spaces.observation),
      carried_(memory_size) {}

int64_t RolloutBuffer::RowBytes(const Spaces& spaces, int memory_size) {
  constexpr int64_t kNumbersOfOurOwn = 14;
  // Four states, and its place among the sequences.
  const int64_t memory = memory_size == 0 ? 0 : int64_t{sizeof(float)} * (4 * memory_size + 16);
  return 2 * ElementBytes(spaces.observation) + ElementBytes(spaces.action) +
         spaces.action.mask_width() + kNumbersOfOurOwn * int64_t{sizeof(double)} + memory;
}

int32_t& RolloutBuffer::OpenFragment(int lane) {
  if (lane >= open_.size()) open_.resize(lane + 1, kUnheard);
  if (open_[lane] == kUnheard) heard_.push_back(lane);
  return open_[lane];
}

void RolloutBuffer::Add(const Transitions& transitions, int row) {
  int32_t alone = kClosed;
  int32_t& fragment = transitions.lanes.empty() ? alone : OpenFragment(transitions.lanes[row]);
  if (fragment < 0) {
    fragment = ends_.rows();
    ends_.Resize(fragment + 1);
    terminated_.push_back(0);
    if (carried_.size() > 0) {
      const std::span<float> memory = carried_.Of(transitions.lanes[row]);
      first_memories_.insert(first_memories_.end(), memory.begin(), memory.end());
      std::ranges::fill(memory, 0);
    }
  }
  ends_.CopyRow(fragment, transitions.next_observations, row);
  terminated_[fragment] = transitions.terminated[row];

  observations_.Append(transitions.observations, row);
  actions_.Append(transitions.actions, row);
  if (!transitions.masks.empty() || !masks_.empty()) {
    masks_.legal.resize(static_cast<size_t>(rows()) * masks_.width, 1);
    std::ranges::copy(transitions.masks.row(row), masks_.mutable_row(rows() - 1).begin());
  }
  const std::vector<double>& probabilities = transitions.behavior_probabilities;
  steps_.push_back(
      {transitions.rewards[row], probabilities.empty() ? 0 : probabilities[row], fragment});
  if (transitions.ends_episode(row)) fragment = kClosed;
}

void RolloutBuffer::Cut(int lane) {
  if (lane < open_.size()) open_[lane] = std::min(open_[lane], kClosed);
  carried_.Forget(lane);
}

void RolloutBuffer::CarryOver(std::span<const float> last_memories) {
  const size_t size = carried_.size();
  for (const int32_t lane : heard_) {
    if (open_[lane] < 0) continue;
    std::ranges::copy(last_memories.subspan(open_[lane] * size, size), carried_.Of(lane).begin());
  }
}

void RolloutBuffer::Clear() {
  for (const int32_t lane : heard_) open_[lane] = kUnheard;
  [](auto&... columns) { (columns.clear(), ...); }(observations_, actions_, masks_, steps_, ends_,
                                                   terminated_, heard_, first_memories_);
}

double RolloutBuffer::BalancedValue(double discount) const {
  double rewards = 0;
  for (const Step& step : steps_) rewards += step.reward;
  const auto endings = static_cast<double>(std::ranges::count(terminated_, 1));
  const double losses = (1 - discount) * rows() + discount * endings;
  return losses > 0 ? rewards / losses : 0;
}

void RolloutBuffer::Appraise(const Estimation& estimation, std::span<double> advantages,
                             std::span<double> targets) {
  sequels_.resize(terminated_.size());
  for (size_t fragment = 0; fragment < sequels_.size(); ++fragment) {
    sequels_[fragment] = {.value = terminated_[fragment] ? 0 : estimation.end_values[fragment]};
  }
  for (int row = rows() - 1; row >= 0; --row) {
    const Step& step = steps_[row];
    Sequel& sequel = sequels_[step.fragment];
    const double value = estimation.values[row];
    const auto [advantage, correction] =
        VTrace(step.reward, value, sequel, estimation.importances[row], estimation.discount,
               estimation.lambda);
    advantages[row] = advantage;
    targets[row] = value + correction;
    sequel = {value, correction};
  }
}

void RolloutBuffer::Step::Serialize(Archive& archive) {
  archive(reward, behavior_probability, fragment);
}

void RolloutBuffer::Serialize(Archive& archive) {
  archive(observations_, actions_, masks_.legal, steps_, ends_, terminated_, open_, heard_);
  if (carried_.size() > 0) archive(first_memories_, carried_);
  const auto below = [](int32_t limit, int32_t least) {
    return [=](int32_t index) { return least <= index && index < limit; };
  };
  archive.Require(actions_.rows() == rows() && steps_.size() == rows() &&
                      terminated_.size() == ends_.rows() &&
                      first_memories_.size() == terminated_.size() * carried_.size() &&
                      (masks_.empty() || masks_.legal.size() == steps_.size() * masks_.width) &&
                      std::ranges::all_of(steps_, below(ends_.rows(), 0), &Step::fragment) &&
                      std::ranges::all_of(open_, below(ends_.rows(), kUnheard)) &&
                      std::ranges::all_of(heard_, below(static_cast<int32_t>(open_.size()), 0)),
                  "a rollout");
  if (!archive.reading() || !archive.ok()) return;
  Flags has_step(ends_.rows());
  for (const Step& step : steps_) has_step[step.fragment] = 1;
  archive.Require(std::ranges::count(has_step, 0) == 0, "a rollout's fragments");
}

}  // namespace rlserve
