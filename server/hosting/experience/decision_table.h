// What Act decided, for the Update that follows.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "absl/status/status.h"
#include "absl/synchronization/mutex.h"
#include "agents/transitions.h"
#include "core/policy.h"
#include "server/hosting/experience/early_rewards.h"

namespace rlserve {

// A random place to start numbering decisions. Ids stay above 0 and below 2^53, where every
// language's numbers are exact.
inline uint64_t FirstDecisionId() { return (Entropy() >> 12) + 1; }

// A ring of the latest decisions. Thread-safe.
class DecisionTable {
 public:
  static int64_t Capacity(const Space& action_space);

  explicit DecisionTable(const Space& action_space);

  // Returns the id of the first row; the others follow it.
  uint64_t Add(const Decisions& decisions);

  // Gives each row the probability and the unclipped action of its decision. One that has been
  // rewarded is also known after a restart.
  absl::Status Recall(std::span<const uint64_t> ids, const EarlyRewards& rewarded,
                      Transitions& transitions) const;

  // Fills in what was decided, if the decision's row is yet to come. `index` is the reward's place
  // among the request's late_rewards.
  absl::Status Describe(int index, LateReward& reward) const;
  // Notes that these decisions' rows have come.
  void Settle(std::span<const uint64_t> ids);

 private:
  // -1 if it is not remembered.
  int SlotOf(uint64_t id) const ABSL_SHARED_LOCKS_REQUIRED(mutex_);
  absl::Status Forgotten(absl::string_view field, int index) const;

  const uint64_t capacity_;
  // Random, so that an id from before a restart is not taken for a new one.
  const uint64_t first_id_;
  mutable absl::Mutex mutex_;
  uint64_t count_ ABSL_GUARDED_BY(mutex_) = 0;
  Batch drawn_ ABSL_GUARDED_BY(mutex_);
  std::vector<double> probabilities_ ABSL_GUARDED_BY(mutex_);
  Flags settled_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace rlserve
