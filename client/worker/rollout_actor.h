// A batch of environments that a worker steps.
#pragma once

#include <chrono>
#include <memory>

#include "absl/status/statusor.h"
#include "agents/trajectories.h"
#include "core/lane_memory.h"
#include "envs/env.h"
#include "rlserve/v1/rollout_service.pb.h"

namespace rlserve {

// Its episodes and its actions are seeded from the system's entropy, so no two play alike. Not
// thread-safe.
class RolloutActor {
 public:
  using Clock = std::chrono::steady_clock;

  // `memory_size` is that of the policies that it will be given.
  static absl::StatusOr<RolloutActor> Make(const Env& env, VectorOptions options, int memory_size);

  // Explores from where it last stopped, for `steps` steps or until `end`, but for at least one.
  absl::StatusOr<v1::Trajectories> Play(const Policy& policy, int steps, Clock::time_point end);

 private:
  RolloutActor(std::unique_ptr<VectorEnv> envs, const EnvSpec& spec, int size, int memory_size);

  std::unique_ptr<VectorEnv> envs_;
  Timestep timestep_;
  Flags starts_;
  LaneMemory memory_;
  Random random_{Entropy()};
  Decisions decisions_;
  Transitions step_;
  Trajectories played_;
};

}  // namespace rlserve
