// Bringing an agent from its checkpoint to where its clients left it.
#pragma once

#include <chrono>
#include <cstdint>

#include "absl/status/statusor.h"
#include "server/hosting/agent/changes.h"
#include "server/metrics/counters.h"

namespace rlserve {

struct Recovery {
  // The end of the journal.
  int64_t position = 0;
  // It was applied last, and is not in the journal yet.
  Reloading reloading;
  std::chrono::nanoseconds time = {};
  // Whether the state is worth a new checkpoint.
  bool changed = false;
};

// Relearns the backlog that the checkpoint held, and the journal from `position` on, and closes the
// streams that were open. After a failure, the state must be discarded.
absl::StatusOr<Recovery> Recover(int64_t position, const Occasion& occasion,
                                 StoreCounters& counters);

}  // namespace rlserve
