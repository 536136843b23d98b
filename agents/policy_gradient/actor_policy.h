// How a policy-gradient agent acts.
#pragma once

#include <memory>

#include "agents/policy_gradient/actor.h"
#include "agents/td/value_function.h"
#include "core/policy.h"

namespace rlserve {

// An actor, and the critic whose values it reports. The critic's lock guards both.
class ActorPolicy final : public Policy {
 public:
  // It reads `critic` in place, so that must outlive it. The critic's outputs are one value for the
  // state, or with `action_values` one for each action.
  ActorPolicy(std::unique_ptr<Actor> actor, ValueFunction& critic, bool action_values)
      : actor_(std::move(actor)), critic_(critic), action_values_(action_values) {}

  // A copy that has its own critic.
  std::unique_ptr<ActorPolicy> Freeze() const;

  void Act(const Query& query, Random& random, Decisions& decisions) const override;
  Estimates Estimate(const Query& query) const override;
  absl::Status Export(PolicyGraph& graph) const override;
  void Serialize(Archive& archive) override;

  // For its learner, which holds the lock.
  Actor& actor() const { return *actor_; }

 private:
  std::unique_ptr<Actor> actor_;
  std::unique_ptr<ValueFunction> own_critic_;
  ValueFunction& critic_;
  bool action_values_;
};

}  // namespace rlserve
