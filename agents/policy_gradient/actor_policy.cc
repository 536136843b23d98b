#include "agents/policy_gradient/actor_policy.h"

#include "core/archive.h"

namespace rlserve {

std::unique_ptr<ActorPolicy> ActorPolicy::Freeze() const {
  auto critic = std::make_unique<ValueFunction>(critic_);
  auto frozen = std::make_unique<ActorPolicy>(actor_->Clone(), *critic, action_values_);
  frozen->own_critic_ = std::move(critic);
  return frozen;
}

void ActorPolicy::Act(const Query& query, Random& random, Decisions& decisions) const {
  const int rows = query.observations.rows();
  decisions.Resize(rows, /*clips=*/actor_->action_count() == 0);
  Actor::Workspace work;
  ShortLock::Reading hold(critic_.lock());
  for (int row = 0; row < rows; ++row, hold.Pause()) {
    actor_->Evaluate({query.observations, query.masks, row}, query.greedy, work);
    actor_->Draw(query.greedy, random, work, decisions, row);
  }
}

Estimates ActorPolicy::Estimate(const Query& query) const {
  const auto append = [](std::span<const double> numbers, std::vector<double>& column) {
    column.insert(column.end(), numbers.begin(), numbers.end());
  };
  Estimates estimates;
  Actor::Workspace work;
  Input input;
  ShortLock::Reading hold(critic_.lock());
  for (int row = 0; row < query.observations.rows(); ++row, hold.Pause()) {
    const Situation situation = {query.observations, query.masks, row};
    critic_.Encode(query.observations, row, input);
    const std::span<const double> values = critic_.Predict(input);
    if (action_values_) {
      actor_->Evaluate(situation, /*greedy=*/false, work);
      append(values, estimates.action_values);
    }
    estimates.state_values.push_back(action_values_ ? work.softmax.Expectation(values) : values[0]);
    if (actor_->action_count() == 0) continue;
    actor_->Evaluate(situation, query.greedy, work);
    append(work.softmax.probabilities(), estimates.probabilities);
  }
  return estimates;
}

absl::Status ActorPolicy::Export(PolicyGraph& graph) const {
  const ShortLock::Reading hold(critic_.lock());
  actor_->Export(graph);
  return absl::OkStatus();
}

void ActorPolicy::Serialize(Archive& archive) { archive(actor_->function(), critic_); }

}  // namespace rlserve
