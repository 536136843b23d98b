#include "agents/policy_gradient/softmax.h"

#include <cmath>
#include <numeric>

#include "agents/greedy.h"

namespace rlserve {

void Softmax::Set(std::span<const double> preferences, std::span<const uint8_t> legal) {
  const double best = BestValue(preferences, legal);
  probabilities_.assign(preferences.size(), 0);
  log_probabilities_.assign(preferences.size(), 0);
  double total = 0;
  for (size_t action = 0; action < preferences.size(); ++action) {
    if (!IsLegal(legal, action)) continue;
    probabilities_[action] = std::exp(preferences[action] - best);
    total += probabilities_[action];
  }
  const double log_total = std::log(total);
  entropy_ = 0;
  for (size_t action = 0; action < preferences.size(); ++action) {
    if (!IsLegal(legal, action)) continue;
    probabilities_[action] /= total;
    log_probabilities_[action] = preferences[action] - best - log_total;
    entropy_ -= probabilities_[action] * log_probabilities_[action];
  }
}

void Softmax::SetGreedy(std::span<const double> preferences, std::span<const uint8_t> legal) {
  const EpsilonGreedy greedy(preferences, legal);
  probabilities_.resize(preferences.size());
  for (int action = 0; action < preferences.size(); ++action) {
    probabilities_[action] = greedy.Probability(action);
  }
}

double Softmax::Expectation(std::span<const double> action_values) const {
  return std::inner_product(probabilities_.begin(), probabilities_.end(), action_values.begin(),
                            0.0);
}

void Softmax::AddLogProbabilityGradient(int action, double weight,
                                        std::span<double> gradient) const {
  for (size_t i = 0; i < gradient.size(); ++i) gradient[i] -= weight * probabilities_[i];
  gradient[action] += weight;
}

void Softmax::AddEntropyGradient(double weight, std::span<double> gradient) const {
  for (size_t i = 0; i < gradient.size(); ++i) {
    gradient[i] -= weight * probabilities_[i] * (log_probabilities_[i] + entropy_);
  }
}

void Softmax::AddExpectationGradient(std::span<const double> action_values, double weight,
                                     std::span<double> gradient) const {
  const double mean = Expectation(action_values);
  for (size_t i = 0; i < gradient.size(); ++i) {
    gradient[i] += weight * probabilities_[i] * (action_values[i] - mean);
  }
}

}  // namespace rlserve
