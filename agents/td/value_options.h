// From settings messages to a value learner's options, with the defaults that they share.
#pragma once

#include "agents/registry.h"
#include "agents/td/value_learner.h"
#include "core/status.h"

namespace rlserve {

// What an unset learning rate must cope with.
enum class Estimand : uint8_t {
  kMean,             // Targets that never change: rewards, or the returns of a fixed policy.
  kChangingReturns,  // The returns of a policy that improves.
  kPrediction,       // Bootstrapped targets under a fixed policy.
  kBestValues,       // Bootstrapped from the best action.
  kNoisyValues,      // Bootstrapped from exploration, or from a second estimate, while a policy
                     // improves.
};

// `lookahead` is about how many errors reach each weight at a step: n, or 1 / (1 - lambda).
Schedule DefaultLearningRate(Estimand estimand, const ValueOptions& options,
                             const Space& observations, double lookahead);

// Reads the fields that every such message has.
template <class Settings>
ValueOptions ValueOptionsFrom(const Settings& settings, const LearnerContext& context,
                              Target target, Estimand estimand, double lookahead = 1) {
  const Spaces& spaces = context.spaces;
  ValueOptions options = {.target = target,
                          .discount = settings.discount(),
                          .learning_rate = Schedule::From(settings.learning_rate()),
                          .initial_value = settings.initial_value(),
                          .seed = settings.seed(),
                          .approximator = ApproximatorOptions::From(settings.approximator()),
                          .policy = {.epsilon = Schedule::From(settings.epsilon())}};
  options.approximator.kind = options.approximator.KindFor(spaces.observation);
  if (!settings.has_learning_rate()) {
    options.learning_rate = DefaultLearningRate(estimand, options, spaces.observation, lookahead);
  }
  options.approximator.allowance = context.allowance;
  return options;
}

}  // namespace rlserve
