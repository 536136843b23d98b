// The policy of PPO and A2C.
#pragma once

#include "agents/deep/on_policy/actor_critic.h"
#include "agents/nn/published.h"
#include "core/policy.h"

namespace rlserve {

// Draws from the actor that was last published, and reports its critic's values.
class ActorCriticPolicy : public Policy {
 public:
  explicit ActorCriticPolicy(const ActorCritic& model) : model_(model) {}

  void Publish(const ActorCritic& model) { model_.Publish(model); }
  void CopyTo(ActorCritic& model) const {
    model_.Read([&](const ActorCritic& latest) { model = latest; });
  }

  void Act(const Query& query, Random& random, Decisions& decisions) const override;
  Estimates Estimate(const Query& query) const override;
  absl::Status Export(PolicyGraph& graph) const override;
  void Serialize(Archive& archive) override;

 private:
  Published<ActorCritic> model_;
};

}  // namespace rlserve
