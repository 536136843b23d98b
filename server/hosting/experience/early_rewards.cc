#include "server/hosting/experience/early_rewards.h"

#include "core/archive.h"

namespace rlserve {

void LateReward::Serialize(Archive& archive) { archive(decision, amount, drawn, probability); }

const LateReward* EarlyRewards::Find(uint64_t decision) const {
  const auto found = rewards_.find(decision);
  return found == rewards_.end() ? nullptr : &found->second;
}

void EarlyRewards::Add(const LateReward& reward) {
  if (const auto [entry, is_new] = rewards_.try_emplace(reward.decision, reward); !is_new) {
    entry->second.amount += reward.amount;
    return;
  }
  order_.push_back(reward.decision);
  if (order_.size() <= capacity_) return;
  rewards_.erase(order_.front());
  order_.pop_front();
}

void EarlyRewards::Pay(std::span<const uint64_t> decisions, std::span<double> rewards) {
  for (size_t row = 0; row < decisions.size(); ++row) {
    if (const auto kept = rewards_.extract(decisions[row])) rewards[row] += kept.mapped().amount;
  }
  if (rewards_.empty()) order_.clear();
}

void EarlyRewards::Serialize(Archive& archive) { archive(rewards_, order_); }

}  // namespace rlserve
