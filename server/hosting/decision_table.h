// What Act decided, for the Update that follows.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "absl/status/status.h"
#include "absl/synchronization/mutex.h"
#include "agents/transitions.h"
#include "core/policy.h"

namespace rlserve {

// A ring of the latest decisions. Thread-safe.
class DecisionTable {
 public:
  explicit DecisionTable(const Space& action_space);

  // Returns the id of the first row; the others follow it.
  uint64_t Add(const Decisions& decisions);

  // Gives each row the probability and the unclipped action of its decision.
  absl::Status Recall(std::span<const uint64_t> ids, Transitions& transitions) const;

 private:
  const uint64_t capacity_;
  // Random, so that an id from before a restart is not taken for a new one.
  const uint64_t first_id_;
  mutable absl::Mutex mutex_;
  uint64_t count_ ABSL_GUARDED_BY(mutex_) = 0;
  Batch drawn_ ABSL_GUARDED_BY(mutex_);
  std::vector<double> probabilities_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace rlserve
