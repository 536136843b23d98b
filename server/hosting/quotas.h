// What a server's clients share, and how much of it is taken.
#pragma once

#include <memory>

#include "absl/status/statusor.h"
#include "agents/learner.h"
#include "core/limits.h"
#include "core/quota.h"
#include "envs/registry.h"

namespace rlserve {

// Thread-safe.
struct Quotas {
  const Limits limits;
  Quota memory{limits, &Limits::memory, &Limits::memory_per_client};
  Quota calls{limits, &Limits::calls, &Limits::calls_per_client};
  Quota prompt_calls{limits, nullptr, &Limits::calls_per_client};
  Quota streams{limits, &Limits::streams, &Limits::streams_per_client};
  Quota computations{limits, nullptr, &Limits::computations_per_client};
  Quota handles{limits, &Limits::handles, &Limits::handles_per_client};
};

// MakeEnv, with its table counted in `memory` for as long as the result lives.
absl::StatusOr<std::shared_ptr<const Env>> MakeCountedEnv(const EnvRegistry& registry,
                                                          const v1::EnvConfig& config,
                                                          Quota& memory);

// What a learner takes now. That can be more than it reserved, if it has a table that gains rows,
// a replay of images or many lanes.
int64_t GrownBytes(const LearnerReport& report, const RecordLog* log);

}  // namespace rlserve
