// The softmax distribution over preferences, and the gradients that policy methods follow.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace rlserve {

// One state's distribution over numbered actions. Reusing one avoids allocation.
class Softmax {
 public:
  // Preferences are finite. `legal` is as in greedy.h.
  void Set(std::span<const double> preferences, std::span<const uint8_t> legal);
  // The limit of a vanishing temperature: the best legal actions share the probability.
  void SetGreedy(std::span<const double> preferences, std::span<const uint8_t> legal);

  std::span<const double> probabilities() const { return probabilities_; }
  double Expectation(std::span<const double> action_values) const;

  // The rest is only for after Set.
  double entropy() const { return entropy_; }
  double LogProbability(int legal_action) const { return log_probabilities_[legal_action]; }

  // Each adds `weight` times a gradient with respect to the preferences.
  void AddLogProbabilityGradient(int action, double weight, std::span<double> gradient) const;
  void AddEntropyGradient(double weight, std::span<double> gradient) const;
  void AddExpectationGradient(std::span<const double> action_values, double weight,
                              std::span<double> gradient) const;

 private:
  std::vector<double> probabilities_;
  std::vector<double> log_probabilities_;  // 0 for an illegal action, to keep products finite.
  double entropy_ = 0;
};

}  // namespace rlserve
