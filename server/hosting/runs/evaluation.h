// Measuring a policy by playing episodes.
#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "core/policy.h"
#include "envs/env.h"

namespace rlserve {

// Running statistics of the undiscounted returns of whole episodes.
struct Returns {
  void Add(double episode_return, int64_t length, bool was_truncated);
  // The sample variance.
  double variance() const { return episodes > 1 ? squares / (episodes - 1) : 0; }
  double standard_error() const;

  int episodes = 0;
  int truncated = 0;
  int64_t steps = 0;
  double mean = 0;
  double squares = 0;  // The sum of squared deviations from the mean.
  double min = std::numeric_limits<double>::infinity();
  double max = -std::numeric_limits<double>::infinity();
};

// Which episodes to play. Trials that differ in seed, stream or round are independent.
struct Trial {
  int episodes = 0;
  uint64_t seed = 0;
  uint32_t stream = 0;
  int64_t round = 0;
  bool greedy = true;
};

// Adds the trial's episodes to `returns`, or is CANCELLED once `cancelled` says so.
absl::Status Play(const Policy& policy, const Env& env, const Trial& trial,
                  absl::FunctionRef<bool()> cancelled, Returns& returns);

// Seeds for `count` environments, unrelated to those of any other seed, stream or round.
std::vector<std::optional<uint64_t>> EnvSeeds(uint64_t seed, uint32_t stream, int64_t round,
                                              int count);

}  // namespace rlserve
