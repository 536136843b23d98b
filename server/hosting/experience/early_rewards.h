// Rewards for decisions whose rows are yet to come.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <span>
#include <string>

namespace rlserve {

class Archive;

// A late reward of an Update call.
struct LateReward {
  void Serialize(Archive& archive);

  uint64_t decision = 0;
  double amount = 0;
  // Unless its row is waiting: what was decided, so that the row can still name it after a restart.
  std::string drawn;  // A Batch of one row.
  double probability = 0;
};

// It is saved with the agent. Not thread-safe.
class EarlyRewards {
 public:
  // Of the decisions that were rewarded, it remembers the last `capacity`.
  explicit EarlyRewards(size_t capacity) : capacity_(capacity) {}

  // With the sum of the amounts so far; null if there is none.
  const LateReward* Find(uint64_t decision) const;
  void Add(const LateReward& reward);
  // Moves to each row what has been kept for its decision.
  void Pay(std::span<const uint64_t> decisions, std::span<double> rewards);

  void Serialize(Archive& archive);

 private:
  size_t capacity_;
  std::map<uint64_t, LateReward> rewards_;
  std::deque<uint64_t> order_;  // Paid ones included.
};

}  // namespace rlserve
