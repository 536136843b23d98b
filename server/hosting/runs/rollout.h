// The environments that hosted runs step for an agent.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/lane_memory.h"
#include "core/quota.h"
#include "envs/env.h"
#include "server/hosting/agent/inbox.h"

namespace rlserve {

// Steps a batch of environments with an agent's exploring policy and feeds the results to its
// inbox. It is saved with the agent, so a run that was stopped goes on exactly as an unbroken one
// would. Not thread-safe.
class Rollout {
 public:
  // `memory_size` is the policy's.
  Rollout(const Spaces& spaces, int memory_size)
      : lane_memory_(memory_size), decisions_(spaces.action), pending_(spaces) {}

  // Goes on with the episodes under way, if they are of the same environment and size. Otherwise
  // it cuts them, starts others and returns true. A size of 0 leaves the choice to the learner.
  absl::StatusOr<bool> Attach(const Env& env, VectorOptions options, uint64_t seed, Quota& memory,
                              Inbox& inbox);

  // Feeds the inbox at most `limit` transitions, from at most one step of the environments.
  absl::Status Advance(int64_t limit, Inbox& inbox);

  // Whether every transition of the last step has been fed.
  bool between_steps() const { return fed_ == pending_.rows(); }
  int size() const { return static_cast<int>(pending_.lanes.size()); }

  void Serialize(Archive& archive);
  // Whether what was read agrees with the inbox.
  bool Fits(const Inbox& inbox) const;

 private:
  absl::Status Step(Inbox& inbox);

  // Tells environments and their options apart; empty if there are no episodes to go on with.
  std::string fingerprint_;
  std::unique_ptr<Claim> memory_;
  std::unique_ptr<VectorEnv> envs_;
  // The environments of a loaded agent, until a run attaches.
  std::string snapshot_;
  std::optional<Timestep> timestep_;
  Flags starts_;
  LaneMemory lane_memory_;
  Decisions decisions_;
  // A run may stop within a step, which leaves the rows from `fed_` on for the next.
  Transitions pending_;
  int fed_ = 0;
};

}  // namespace rlserve
