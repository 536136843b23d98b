// The policy of soft actor-critic.
#pragma once

#include "agents/deep/sac/sac_model.h"
#include "agents/nn/published.h"
#include "core/policy.h"

namespace rlserve {

// Draws from the actor that was last published. A state's value is its critic's value of the greedy
// action, which includes the worth of the entropy of all later steps.
class SacPolicy : public Policy {
 public:
  explicit SacPolicy(const SacModel& model) : model_(model) {}

  void Publish(const SacModel& model) { model_.Publish(model); }

  void Act(const Query& query, Random& random, Decisions& decisions) const override;
  Estimates Estimate(const Query& query) const override;
  absl::Status Export(PolicyGraph& graph) const override;
  void Serialize(Archive& archive) override;

 private:
  Published<SacModel> model_;
};

}  // namespace rlserve
