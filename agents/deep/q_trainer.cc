#include "agents/deep/q_trainer.h"

#include <utility>

#include "agents/deep/categorical.h"
#include "agents/greedy.h"
#include "core/archive.h"

namespace rlserve {

QTrainer::QTrainer(const Options& options, Enumeration actions, const QFunction& initial)
    : options_(options),
      enumeration_(std::move(actions)),
      online_(initial),
      target_(initial),
      optimizer_(options.optimizer, initial.network().parameter_count()),
      projected_(initial.heads().atoms),
      gradient_(initial.network().parameter_count()) {
  if (options.noise_scale > 0) {
    noise_.emplace(initial.network(), options.noise_scale, options.optimizer);
  }
  if (lacks_support()) ResetSupport();
}

void QTrainer::ResetSupport() {
  online_.set_units(range_.Support(online_.heads().atoms));
  target_.set_units(online_.units());
}

double QTrainer::ComputeTargets(const Experience& batch) {
  const int rows = batch.rows();
  const Pass valued =
      target_.Forward(batch.next_observations, 0, rows, target_workspace_, options_.team);
  const Pass chosen = options_.double_q ? online_.Forward(batch.next_observations, 0, rows,
                                                          online_workspace_, options_.team)
                                        : valued;
  double variances = 0;
  for (int row = 0; row < rows; ++row) {
    // After a termination there may be no legal action, and which is taken does not matter.
    const int action = batch.discounts[row] == 0
                           ? 0
                           : EpsilonGreedy<float>(online_.Outputs(chosen, row),
                                                  enumeration_.Legal(batch.next_masks, row, legal_))
                                 .first_best();
    const std::span<const float> head = target_.Head(valued, row, action);
    const double discount = batch.discounts[row];
    Spread next = {.mean = head[0]};
    if (target_.categorical()) {
      SoftmaxOfAtoms(head, AtomsOf(next_probabilities_, row));
      next = SpreadOfPositions(AtomsOf(next_probabilities_, row));
      variances += next.variance * std::pow(discount * target_.units().unit, 2);
    }
    targets_[row] = OneStepTarget(batch.returns[row], discount, discount == 0,
                                  target_.units().ToValue(next.mean));
  }
  return variances / rows;
}

bool QTrainer::FollowTargets(const Experience& batch, double variance) {
  const bool was_rewarded = range_.rewarded();
  range_.Observe(batch, targets_, variance);
  const ValueUnits standard = range_.Standard();
  if (!std::isfinite(standard.unit)) return false;
  if (!online_.categorical()) {
    // Unlike in PopArt, nothing makes up for the move of the origin. It carries the drift that all
    // values share, and leaves the network to learn how they differ.
    updates() > 0 ? online_.ChangeUnits(standard) : online_.set_units(standard);
  } else if (was_rewarded) {
    online_.ChangeUnits(range_.Support(online_.heads().atoms));
  } else {
    ResetSupport();
  }
  return true;
}

double QTrainer::FitValue(int row, float output, float weight) {
  const double error = output - online_.units().ToOutput(targets_[row]);
  errors_[row] = std::abs(error);
  slopes_[row] = weight * static_cast<float>(HuberSlope(error, options_.huber_threshold));
  return HuberLoss(error, options_.huber_threshold);
}

double QTrainer::FitDistribution(int row, const Experience& batch, std::span<const float> logits,
                                 float weight) {
  const ValueUnits& from = target_.units();
  const ValueUnits& to = online_.units();
  const double discount = batch.discounts[row];
  // After termination, not even the rounding errors of the next distribution count.
  static constexpr float kCertain[] = {1};
  Project(discount == 0 ? std::span<const float>(kCertain) : AtomsOf(next_probabilities_, row),
          to.ToOutput(batch.returns[row] + discount * from.origin), discount * from.unit / to.unit,
          projected_);

  const std::span<float> slopes = AtomsOf(slopes_, row);
  const double cross_entropy = SoftmaxOfAtoms(logits, slopes) - Dot(projected_, logits);
  Blend(weight, slopes, -weight, projected_);
  errors_[row] = std::max(cross_entropy - EntropyOfAtoms(projected_), 0.0);
  return cross_entropy;
}

bool QTrainer::Update(const Experience& batch, std::span<const float> weights, double learning_rate,
                      Random& random) {
  const int rows = batch.rows();
  targets_.resize(rows);
  errors_.resize(rows);
  actions_.resize(rows);
  slopes_.resize(static_cast<size_t>(rows) * online_.heads().atoms);
  next_probabilities_.resize(slopes_.size());

  const double variance = ComputeTargets(batch);
  if (options_.follow_targets && !FollowTargets(batch, variance)) return false;

  if (noise_) Perturb(random, *(perturbed_ = online_));
  const QFunction& fitted = noise_ ? *perturbed_ : online_;
  const Pass pass = fitted.Forward(batch.observations, 0, rows, online_workspace_, options_.team);
  double loss = 0;
  for (int row = 0; row < rows; ++row) {
    actions_[row] = static_cast<int>(enumeration_.Index(batch.actions, row));
    const std::span<const float> head = fitted.Head(pass, row, actions_[row]);
    const float weight = lacks_support() ? 0 : weights[row] / static_cast<float>(rows);
    loss += weight * (fitted.categorical() ? FitDistribution(row, batch, head, weight)
                                           : FitValue(row, head[0], weight));
  }
  if (!std::isfinite(loss)) return false;
  loss_ = loss;
  fitted.Backward(pass, actions_, slopes_, gradient_);
  return optimizer_.Step(online_.parameters(), gradient_, learning_rate) &&
         (!noise_ || noise_->Learn(gradient_, learning_rate));
}

void QTrainer::Serialize(Archive& archive) {
  archive(online_, target_, optimizer_, range_, loss_);
  if (noise_) archive(*noise_);
}

}  // namespace rlserve
