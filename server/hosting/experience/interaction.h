// One Interact stream's side of the conversation with an agent.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "core/lane_memory.h"
#include "server/hosting/agent/agent.h"
#include "server/hosting/experience/streams.h"
#include "server/hosting/experience/waiting_steps.h"

namespace rlserve {

// What a simulator reports, a row per event, checked against the agent's spaces.
struct Events {
  // What to add to the reward for a decision; without one, for the lane's last.
  struct ExtraReward {
    int32_t lane;
    double amount;
    uint64_t decision = 0;
  };

  explicit Events(const Space& observation_space) : observations(observation_space) {}

  bool ends_episode(int row) const { return (terminated[row] | truncated[row]) != 0; }

  std::vector<int32_t> lanes;
  Flags starts;
  Batch observations;
  Masks masks;
  std::vector<double> rewards;  // May be empty if every row is a start.
  Flags terminated;
  Flags truncated;
  std::vector<ExtraReward> extra_rewards;
};

// Joins each lane's last decision with what followed it into a transition, and decides what comes
// next. Not thread-safe.
class Interaction {
 public:
  // See InteractRequest.Open.
  struct Options {
    int lane_count = 1;
    bool real_time = false;
    int reward_delay = 0;
    bool learn_after_reply = false;
  };

  // About what one with these options holds, a real-time stream's backlog aside.
  static double Bytes(const Agent& agent, const Options& options);
  static absl::StatusOr<std::unique_ptr<Interaction>> Open(std::shared_ptr<Agent> agent,
                                                           const Options& options);
  // The steps that are waiting are learned from, and the episodes under way count as truncated.
  ~Interaction();

  Agent& agent() const { return *agent_; }
  bool real_time() const { return real_time_; }

  // Returns whether the next Apply, which must follow on this thread, will not have to wait.
  bool Prepare();
  // Gives up what Prepare took, if Apply is not called after all.
  void Unprepare() {
    if (!owes_learning_) turn_.reset();
  }

  // Learns from the events, and chooses actions for `acting_lanes()`. A refusal changes nothing.
  absl::Status Apply(const Events& events);
  // Whether Apply has journalled its steps and kept the agent's lock, so that `Learn` must follow
  // on this thread. The next Apply reports a failure.
  bool owes_learning() const { return owes_learning_; }
  void Learn();
  const std::vector<int32_t>& acting_lanes() const { return acting_lanes_; }
  Batch& actions() { return decisions_.actions; }
  // Empty without a reward delay.
  const std::vector<uint64_t>& decision_ids() const { return decision_ids_; }

 private:
  enum class Phase : uint8_t { kIdle, kActed, kToAct };

  Interaction(std::shared_ptr<Agent> agent, const Options& options);

  absl::Status CheckLane(int32_t lane, absl::string_view field, size_t index) const;
  absl::Status SortRewards(const Events& events);
  absl::Status CheckOrder(const Events& events);
  void Gather(const Events& events);
  absl::Status CommitAndExplore(const Query& query);
  void Remember(const Batch& seen);

  const std::shared_ptr<Agent> agent_;
  const bool real_time_;
  const bool learn_after_reply_;
  bool owes_learning_ = false;
  bool is_open_ = false;
  std::optional<WaitingSteps> waiting_;  // Only with a reward delay.
  std::optional<Agent::Turn> turn_;

  // Per lane: its last decision, and what has been earned since.
  std::vector<Phase> phases_;
  Batch observations_;
  Masks masks_;
  Batch drawn_;
  std::vector<double> probabilities_;
  std::vector<double> earned_;
  LaneMemory memory_;

  // Per request.
  std::vector<Phase> next_phases_;
  std::vector<std::pair<int32_t, double>> lane_rewards_;  // For the lanes' last decisions.
  Steps steps_;
  // The lanes whose decisions it closes, and whether by abandoning their episodes.
  std::vector<std::pair<int32_t, bool>> closed_;
  std::vector<uint64_t> decision_ids_;
  std::vector<int32_t> acting_lanes_;
  Batch acting_observations_;  // Filled only if some row ends an episode.
  Masks acting_masks_;
  Flags acting_starts_;
  Decisions decisions_;
};

}  // namespace rlserve
