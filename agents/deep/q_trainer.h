// One gradient step of deep Q-learning.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <span>
#include <vector>

#include "agents/deep/noise.h"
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
    // Keep the network's units, or its support, suited to the recent targets.
    bool follow_targets = false;
    // For single values. Distributions are fitted by cross-entropy.
    double huber_threshold = std::numeric_limits<double>::infinity();
    // See Noise. With 0 there is none.
    double noise_scale = 0;
    Optimizer::Options optimizer;
    Team* team = nullptr;
  };

  QTrainer(const Options& options, Enumeration actions, const QFunction& initial);

  QFunction& online() { return online_; }
  const QFunction& online() const { return online_; }
  void CopyToTarget() { target_ = online_; }

  // Adds a draw of the learned noise, which there must be, to a function shaped like `online()`.
  void Perturb(Random& random, QFunction& function) {
    noise_->Perturb(random, function.parameters());
  }

  // Each row's loss counts by its weight. Allocates only the first time. False if the loss or its
  // gradient is not finite.
  [[nodiscard]] bool Update(const Experience& batch, std::span<const float> weights,
                            double learning_rate, Random& random);

  int64_t updates() const { return optimizer_.steps(); }
  // Of the latest update, in the network's units: the mean loss, and how far each row was from its
  // target, as an absolute error or a Kullback-Leibler divergence.
  double loss() const { return loss_; }
  std::span<const double> errors() const { return errors_; }

  void Serialize(Archive& archive);

 private:
  // Distributions stay as they started until a reward gives the support a size.
  bool lacks_support() const {
    return online_.categorical() && options_.follow_targets && !range_.rewarded();
  }
  // Stretches both networks' distributions over the support that the targets need.
  void ResetSupport();

  // Returns the mean variance of the targets' distributions.
  double ComputeTargets(const Experience& batch);
  // False if the targets have no finite units.
  bool FollowTargets(const Experience& batch, double variance);

  // Each returns a row's loss, and writes its error and its slopes times `weight`.
  double FitValue(int row, float output, float weight);
  double FitDistribution(int row, const Experience& batch, std::span<const float> logits,
                         float weight);

  std::span<float> AtomsOf(Floats& rows, size_t row) const {
    return std::span(rows).subspan(row * online_.heads().atoms, online_.heads().atoms);
  }

  Options options_;
  Enumeration enumeration_;
  QFunction online_;
  QFunction target_;
  Optimizer optimizer_;
  std::optional<Noise> noise_;
  TargetRange range_;
  double loss_ = 0;

  std::optional<QFunction> perturbed_;
  // In the units of the rewards.
  std::vector<double> targets_;
  Floats next_probabilities_;
  Floats projected_;
  std::vector<int> actions_;
  std::vector<double> errors_;
  Floats slopes_;
  Floats gradient_;
  std::vector<float> online_workspace_;
  std::vector<float> target_workspace_;
  Flags legal_;
};

}  // namespace rlserve
