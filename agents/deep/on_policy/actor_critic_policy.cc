#include "agents/deep/on_policy/actor_critic_policy.h"

#include <algorithm>
#include <vector>

#include "agents/enumeration.h"
#include "core/archive.h"

namespace rlserve {
namespace {

// With memory, this fills `states`.
ActorCritic::Sights See(const ActorCritic& model, const Query& query, bool greedy,
                        std::vector<float>& states, std::vector<float>& workspace) {
  if (!model.gru) return {query.observations};
  states.assign(static_cast<size_t>(query.observations.rows()) * model.memory_size(), 0);
  // A GRU makes no larger numbers, but a client may.
  std::ranges::transform(query.memory, states.begin(),
                         [](float it) { return std::clamp(it, -1.F, 1.F); });
  model.Remember(query.observations, greedy, states, workspace);
  return {query.observations, states};
}

}  // namespace

void ActorCriticPolicy::Act(const Query& query, Random& random, Decisions& decisions) const {
  const int rows = query.observations.rows();
  ActionDistribution::Workspace work;
  model_.Read([&](const ActorCritic& model) {
    decisions.Resize(rows, /*clips=*/model.distribution.has_reals());
    const auto draw = [&](int row, const ActionDistribution::Parameters& parameters) {
      decisions.probabilities[row] = model.distribution.Draw(
          parameters, query.greedy, random, work, decisions.actions, decisions.samples, row);
    };
    model.ForEachDistribution(See(model, query, query.greedy, decisions.memory, decisions.scratch),
                              query.masks, query.greedy, decisions.scratch, draw);
  });
}

Estimates ActorCriticPolicy::Estimate(const Query& query) const {
  Estimates estimates;
  std::vector<float> states;
  std::vector<float> workspace;
  ActionDistribution::Workspace work;
  model_.Read([&](const ActorCritic& model) {
    model.Evaluate(See(model, query, /*greedy=*/false, states, workspace), workspace,
                   estimates.state_values);
    if (model.distribution.space().Count() > Enumeration::kMaxActions) return;
    const auto list = [&](int /*row*/, const ActionDistribution::Parameters& parameters) {
      model.distribution.ListProbabilities(parameters, query.greedy, work, estimates.probabilities);
    };
    model.ForEachDistribution(See(model, query, query.greedy, states, workspace), query.masks,
                              query.greedy, workspace, list);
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
