// Choosing a run's policy, on episodes that are never reported as its result.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "agents/learner.h"
#include "envs/env.h"

namespace rlserve {

// What a validation must decide.
struct Hurdles {
  // The mean return of the best policy so far: minus infinity before there is one, and unset if the
  // run keeps none.
  std::optional<double> best;
  // Unset if the run does not stop there.
  std::optional<double> pass_mark;
};

struct Verdict {
  double mean_return = 0;
  bool is_best = false;
  bool passes = false;
};

// Plays more and more validation episodes, the same for every candidate, until the verdict is
// clear.
absl::StatusOr<Verdict> Validate(const Policy& candidate, const Env& env, uint64_t seed,
                                 const Hurdles& hurdles, absl::FunctionRef<bool()> cancelled);

// The best policy that an agent's runs have validated on their environment, and when to try again.
struct Selection {
  // Validations spread out as learning goes on. They depend on the count alone, so a run that is
  // stopped and resumed makes the same ones.
  void ScheduleAfter(int64_t transitions) {
    next_validation = transitions + std::max<int64_t>(2000, transitions / 32);
  }

  void Serialize(Archive& archive, const Learner& learner);

  int64_t next_validation = 0;
  std::shared_ptr<Policy> best;
  double best_return = 0;
  int64_t best_transitions = 0;
  // Greedy calls are answered by `best` for as long as the policy has this version.
  int64_t served_version = -1;
};

}  // namespace rlserve
