#include "agents/deep/q_trainer.h"

#include <numeric>
#include <utility>

#include "agents/greedy.h"
#include "core/archive.h"

namespace rlserve {
namespace {

// The targets' mean and variance are those of about this many of the latest updates.
constexpr double kUnitsMemory = 300;

// Targets that all but agree must not shrink the unit until rounding errors, or old errors in the
// last layer, look huge. So it stays above these shares of the mean and of the largest unit so far.
constexpr double kMinShareOfMean = 1e-9;
constexpr double kMinShareOfLargest = 1e-3;
constexpr double kMinUnit = 1e-100;

}  // namespace

QTrainer::QTrainer(const Options& options, Enumeration actions, const QFunction& initial)
    : options_(options),
      enumeration_(std::move(actions)),
      online_(initial),
      target_(initial),
      optimizer_(options.optimizer, initial.network().parameter_count()),
      gradient_(initial.network().parameter_count()) {}

void QTrainer::ComputeTargets(const Experience& batch) {
  const int rows = batch.rows();
  const Pass valued = target_.Forward(batch.next_observations, 0, rows, target_workspace_);
  const Pass chosen = options_.double_q
                          ? online_.Forward(batch.next_observations, 0, rows, online_workspace_)
                          : valued;
  targets_.resize(rows);
  for (int row = 0; row < rows; ++row) {
    const int action = EpsilonGreedy<float>(online_.Outputs(chosen, row),
                                            enumeration_.Legal(batch.next_masks, row, legal_))
                           .first_best();
    const double next_value = target_.units().ToValue(target_.Outputs(valued, row)[action]);
    const double discount = batch.discounts[row];
    targets_[row] = OneStepTarget(batch.returns[row], discount, discount == 0, next_value);
  }
}

void QTrainer::FollowTargets() {
  const auto count = static_cast<double>(targets_.size());
  const double share = 1 / std::min(static_cast<double>(updates() + 1), kUnitsMemory);
  const double gap = std::reduce(targets_.begin(), targets_.end()) / count - online_.units().origin;
  const double mean = online_.units().origin + share * gap;
  double squares = 0;
  for (const double target : targets_) squares += (target - mean) * (target - mean);
  target_variance_ += share * (squares / count - target_variance_);

  const ValueUnits units = {
      .origin = mean,
      .unit = std::max({std::sqrt(target_variance_), kMinShareOfMean * std::abs(mean),
                        kMinShareOfLargest * largest_unit_, kMinUnit})};
  largest_unit_ = std::max(largest_unit_, units.unit);
  // Unlike in PopArt, nothing makes up for the move of the origin. It carries the drift that all
  // values share, and leaves the network to learn how they differ.
  if (updates() > 0) online_.ChangeUnit(units.unit);
  online_.set_units(units);
}

bool QTrainer::Update(const Experience& batch, double learning_rate) {
  ComputeTargets(batch);
  if (options_.normalize_values) FollowTargets();

  const int rows = batch.rows();
  const Pass pass = online_.Forward(batch.observations, 0, rows, online_workspace_);
  actions_.resize(rows);
  slopes_.resize(rows);
  double loss = 0;
  for (int row = 0; row < rows; ++row) {
    actions_[row] = static_cast<int>(enumeration_.Index(batch.actions, row));
    const double error =
        online_.Outputs(pass, row)[actions_[row]] - online_.units().ToOutput(targets_[row]);
    loss += HuberLoss(error, options_.huber_threshold);
    slopes_[row] = static_cast<float>(HuberSlope(error, options_.huber_threshold) / rows);
  }
  if (!std::isfinite(loss) || !std::isfinite(online_.units().unit)) return false;
  loss_ = loss / rows;
  online_.Backward(pass, actions_, slopes_, gradient_);
  return optimizer_.Step(online_.parameters(), gradient_, learning_rate);
}

void QTrainer::Serialize(Archive& archive) {
  archive(online_, target_, optimizer_, target_variance_, largest_unit_, loss_);
}

}  // namespace rlserve
