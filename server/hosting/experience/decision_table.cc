#include "server/hosting/experience/decision_table.h"

#include <algorithm>
#include <cmath>

#include "core/archive.h"
#include "core/status.h"
#include "core/wire.h"

namespace rlserve {
namespace {

constexpr int64_t kMostDecisions = 1 << 18;
constexpr int64_t kMostBytes = 256 * kMostDecisions;

// Whether a client that was sent `drawn`, clipped, could have echoed `given`.
bool Echoes(const Space& space, std::span<const double> given, std::span<const double> drawn) {
  for (const Space::Leaf& leaf : space.leaves()) {
    for (int i = leaf.offset; i < leaf.offset + leaf.size; ++i) {
      const double sent = std::clamp(drawn[i], space.low()[i], space.high()[i]);
      const double tolerance = IsReal(leaf.dtype) ? 1e-5 * (1 + std::abs(sent)) : 0;
      if (std::abs(given[i] - sent) > tolerance) return false;
    }
  }
  return true;
}

}  // namespace

int64_t DecisionTable::Capacity(const Space& action_space) {
  return std::min(kMostDecisions, kMostBytes / WireBytesPerRow(action_space, v1::TENSOR_FORM_DATA));
}

DecisionTable::DecisionTable(const Space& action_space)
    : capacity_(Capacity(action_space)), first_id_(FirstDecisionId()), drawn_(action_space) {}

uint64_t DecisionTable::Add(const Decisions& decisions) {
  const int rows = decisions.actions.rows();
  const absl::MutexLock lock(&mutex_);
  drawn_.Resize(static_cast<int>(std::min(count_ + rows, capacity_)));
  probabilities_.resize(drawn_.rows());
  settled_.resize(drawn_.rows());
  for (int row = 0; row < rows; ++row) {
    const auto slot = static_cast<int>(count_++ % capacity_);
    drawn_.CopyRow(slot, decisions.drawn(), row);
    probabilities_[slot] = decisions.probabilities[row];
    settled_[slot] = 0;
  }
  return first_id_ + count_ - rows;
}

absl::Status DecisionTable::Recall(std::span<const uint64_t> ids, const EarlyRewards& rewarded,
                                   Transitions& transitions) const {
  const Space& space = transitions.actions.space();
  std::vector<double> given(space.size());
  std::vector<double> drawn(space.size());
  Batch kept(space);
  transitions.behavior_probabilities.resize(ids.size());
  const absl::MutexLock lock(&mutex_);
  for (int row = 0; row < ids.size(); ++row) {
    const int slot = SlotOf(ids[row]);
    const LateReward* const reward = slot < 0 ? rewarded.Find(ids[row]) : nullptr;
    if (slot < 0 && !(reward && LoadFromBytes(reward->drawn, kept).ok() && kept.rows() == 1)) {
      return Forgotten("decision_ids", row);
    }
    const Batch& source = reward ? kept : drawn_;
    transitions.actions.Read(row, given);
    source.Read(reward ? 0 : slot, drawn);
    if (!Echoes(space, given, drawn)) {
      return Invalid("actions[", row, "] is not the action of decision_ids[", row, "]");
    }
    transitions.actions.CopyRow(row, source, reward ? 0 : slot);
    transitions.behavior_probabilities[row] = reward ? reward->probability : probabilities_[slot];
  }
  return absl::OkStatus();
}

absl::Status DecisionTable::Describe(int index, LateReward& reward) const {
  const absl::MutexLock lock(&mutex_);
  const int slot = SlotOf(reward.decision);
  if (slot < 0) return Forgotten("late_rewards", index);
  if (settled_[slot]) {
    return absl::OutOfRangeError(
        absl::StrCat("late_rewards[", index,
                     "] is too late: its row has been learned from; a larger reward_delay makes "
                     "rows wait longer"));
  }
  Batch drawn(drawn_.space());
  drawn.Append(drawn_, slot);
  reward.drawn = SaveToBytes(drawn);
  reward.probability = probabilities_[slot];
  return absl::OkStatus();
}

void DecisionTable::Settle(std::span<const uint64_t> ids) {
  const absl::MutexLock lock(&mutex_);
  for (const uint64_t id : ids) {
    if (const int slot = SlotOf(id); slot >= 0) settled_[slot] = 1;
  }
}

int DecisionTable::SlotOf(uint64_t id) const {
  const uint64_t number = id - first_id_;
  return number < count_ && count_ - number <= capacity_ ? static_cast<int>(number % capacity_)
                                                         : -1;
}

absl::Status DecisionTable::Forgotten(absl::string_view field, int index) const {
  return absl::NotFoundError(absl::StrCat(field, "[", index, "] is not among the agent's last ",
                                          capacity_, " decisions since the server started"));
}

}  // namespace rlserve
