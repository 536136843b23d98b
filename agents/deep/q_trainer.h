// One gradient step of deep Q-learning.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>
#include <vector>

#include "absl/status/status.h"
#include "agents/deep/q_function.h"
#include "agents/enumeration.h"
#include "agents/nn/optimizer.h"
#include "agents/replay/experience.h"

namespace rlserve {

// Half the squared error up to `threshold`, and straight on from there.
constexpr double HuberSlope(double error, double threshold) {
  return std::min(std::max(error, -threshold), threshold);
}
constexpr double HuberLoss(double error, double threshold) {
  const double slope = HuberSlope(error, threshold);
  return slope * (error - slope / 2);
}

// Fits an online network to targets that bootstrap from an older copy of it.
class QTrainer {
 public:
  struct Options {
    // The online network chooses the next action, and the target network values it (van Hasselt et
    // al., 2016).
    bool double_q = false;
    // Keep the network's units at the mean and deviation of the recent targets.
    bool normalize_values = false;
    double huber_threshold = std::numeric_limits<double>::infinity();
    Optimizer::Options optimizer;
  };

  QTrainer(const Options& options, Enumeration actions, const QFunction& initial);

  QFunction& online() { return online_; }
  const QFunction& online() const { return online_; }
  void CopyToTarget() { target_ = online_; }

  // Allocates only the first time. False if the loss or its gradient is not finite.
  [[nodiscard]] bool Update(const Experience& batch, double learning_rate);

  int64_t updates() const { return optimizer_.steps(); }
  // Of the latest update: the targets in the rewards' units, and the mean loss and its gradient in
  // the network's.
  std::span<const double> targets() const { return targets_; }
  double loss() const { return loss_; }
  std::span<const float> gradient() const { return gradient_; }

  void Serialize(Archive& archive);

 private:
  void ComputeTargets(const Experience& batch);
  void FollowTargets();

  Options options_;
  Enumeration enumeration_;
  QFunction online_;
  QFunction target_;
  Optimizer optimizer_;
  double target_variance_ = 0;
  double largest_unit_ = 0;
  double loss_ = 0;

  std::vector<double> targets_;
  std::vector<int> actions_;
  std::vector<float> slopes_;
  Floats gradient_;
  std::vector<float> online_workspace_;
  std::vector<float> target_workspace_;
  Flags legal_;
};

}  // namespace rlserve
