// The steps that an on-policy learner has collected since its last update.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "agents/deep/on_policy/rules.h"
#include "agents/transitions.h"
#include "core/lane_memory.h"

namespace rlserve {

// Keeps rows in order of arrival, from any number of lanes, each at its own pace. A *fragment* is a
// lane's consecutive steps within one episode, and only its last keeps the next observation.
class RolloutBuffer {
 public:
  explicit RolloutBuffer(const Spaces& spaces, int memory_size = 0);

  // The most that a row can take, here and during an update.
  static int64_t RowBytes(const Spaces& spaces, int memory_size = 0);

  void Add(const Transitions& transitions, int row);
  // The lane's next row begins a new fragment.
  void Cut(int lane);
  // Keeps the memory.
  void Clear();

  int rows() const { return observations_.rows(); }
  // How many lanes the rows came from.
  int lanes() const { return static_cast<int>(heard_.size()); }
  // Of what a policy with memory carries over, for every lane that it has ever heard from.
  int64_t carried_bytes() const {
    return std::ssize(open_) * carried_.size() * int64_t{sizeof(float)};
  }
  const Batch& observations() const { return observations_; }
  const Batch& actions() const { return actions_; }
  const Masks& masks() const { return masks_; }
  // 0 if it was not given.
  double behavior_probability(int row) const { return steps_[row].behavior_probability; }
  // A row for each fragment: the observation after its last step.
  const Batch& ends() const { return ends_; }
  int fragment(int row) const { return steps_[row].fragment; }

  // For a policy with memory: what that was before the fragment.
  std::span<const float> first_memory(int fragment) const {
    const size_t size = carried_.size();
    return std::span(first_memories_).subspan(fragment * size, size);
  }
  // Takes the memory after each fragment. An episode under way goes on from there after Clear.
  void CarryOver(std::span<const float> last_memories);

  // The one value for all observations at which the rows' one-step errors sum to 0.
  double BalancedValue(double discount) const;

  // Fills `advantages` and the values' `targets`. `end_values` are those of `ends()`; the rest have
  // an entry for each row.
  struct Estimation {
    std::span<const double> values;
    std::span<const double> end_values;
    std::span<const Importance> importances;
    double discount;
    double lambda;
  };
  void Appraise(const Estimation& estimation, std::span<double> advantages,
                std::span<double> targets);

  void Serialize(Archive& archive);

 private:
  struct Step {
    void Serialize(Archive& archive);

    double reward;
    double behavior_probability;
    int32_t fragment;
  };
  // In place of a lane's open fragment.
  static constexpr int32_t kUnheard = -2;
  static constexpr int32_t kClosed = -1;

  int32_t& OpenFragment(int lane);

  Batch observations_;
  Batch actions_;
  Masks masks_;
  std::vector<Step> steps_;
  Batch ends_;
  Flags terminated_;                   // By fragment.
  std::vector<int32_t> open_;          // By lane.
  std::vector<int32_t> heard_;         // The lanes that are not kUnheard.
  std::vector<float> first_memories_;  // By fragment.
  LaneMemory
      carried_;  // Blank unless the lane's episode began before this rollout and has no row in it.
  std::vector<Sequel> sequels_;
};

}  // namespace rlserve
