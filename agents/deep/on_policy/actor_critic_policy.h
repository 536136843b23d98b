// The policy of PPO, A2C and IMPALA.
#pragma once

#include "agents/deep/on_policy/actor_critic.h"
#include "agents/nn/published.h"
#include "core/policy.h"

namespace rlserve {

// Draws from the actor that was last published, and reports its critic's values.
class ActorCriticPolicy : public Policy {
 public:
  explicit ActorCriticPolicy(const ActorCritic& model)
      : memory_size_(model.memory_size()), model_(model) {}

  void Publish(const ActorCritic& model) { model_.Publish(model); }
  void CopyTo(ActorCritic& model) const {
    model_.Read([&](const ActorCritic& latest) { model = latest; });
  }

  int memory_size() const override { return memory_size_; }
  void Act(const Query& query, Random& random, Decisions& decisions) const override;
  Estimates Estimate(const Query& query) const override;
  absl::Status Export(PolicyGraph& graph) const override;
  void Serialize(Archive& archive) override;

 private:
  const int memory_size_;
  Published<ActorCritic> model_;
};

}  // namespace rlserve
