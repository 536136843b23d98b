#include "agents/deep/on_policy/actor_critic_policy.h"

#include "agents/enumeration.h"
#include "core/archive.h"

namespace rlserve {

void ActorCriticPolicy::Act(const Query& query, Random& random, Decisions& decisions) const {
  const int rows = query.observations.rows();
  ActionDistribution::Workspace work;
  model_.Read([&](const ActorCritic& model) {
    decisions.actions.Resize(rows);
    decisions.samples.Resize(model.distribution.has_reals() ? rows : 0);
    decisions.probabilities.resize(rows);
    const auto draw = [&](int row, const ActionDistribution::Parameters& parameters) {
      decisions.probabilities[row] = model.distribution.Draw(
          parameters, query.greedy, random, work, decisions.actions, decisions.samples, row);
    };
    model.ForEachDistribution(query.observations, query.masks, query.greedy, decisions.scratch,
                              draw);
  });
}

Estimates ActorCriticPolicy::Estimate(const Query& query) const {
  Estimates estimates;
  std::vector<float> workspace;
  ActionDistribution::Workspace work;
  model_.Read([&](const ActorCritic& model) {
    model.Evaluate(query.observations, workspace, estimates.state_values);
    if (model.distribution.space().Count() > Enumeration::kMaxActions) return;
    const auto list = [&](int /*row*/, const ActionDistribution::Parameters& parameters) {
      model.distribution.ListProbabilities(parameters, query.greedy, work, estimates.probabilities);
    };
    model.ForEachDistribution(query.observations, query.masks, query.greedy, workspace, list);
  });
  return estimates;
}

void ActorCriticPolicy::Serialize(Archive& archive) {
  model_.Read([&](ActorCritic model) {
    archive(model);
    if (archive.reading() && archive.ok()) Publish(model);
  });
}

}  // namespace rlserve
