// Bandits: Q-learning with no future, exploring at random or by upper confidence bounds.
#include <functional>
#include <numbers>

#include "agents/registry.h"
#include "agents/td/td_learner.h"
#include "agents/td/value_options.h"
#include "core/settings.h"
#include "rlserve/v1/value_settings.pb.h"

namespace rlserve {
namespace {

absl::StatusOr<std::unique_ptr<Learner>> Make(bool ucb, const v1::BanditSettings& settings,
                                              const LearnerContext& context) {
  const Estimand estimand = settings.discount() > 0 ? Estimand::kBestValues : Estimand::kMean;
  ValueOptions options = ValueOptionsFrom(settings, context, Target::kMax, estimand);
  // For noise of a known deviation, sqrt(2) is the constant of UCB1.
  options.policy.relative_confidence = ucb && !settings.has_confidence();
  options.policy.confidence =
      options.policy.relative_confidence ? std::numbers::sqrt2 : settings.confidence();
  if (options.policy.confidence > 0 && options.approximator.kind != Approximator::Kind::kTable) {
    return Invalid(
        "confidence bounds count pulls in a table, which needs finite observations; "
        "epsilon-greedy takes any");
  }
  // Each pull is chosen knowing all those before it.
  return MakeTdLearner(options, {}, context.spaces, /*num_envs=*/1);
}

}  // namespace

void RegisterBandits(AlgorithmRegistry& registry) {
  registry.Add(Algorithm::Of(
      "epsilon-greedy", "A bandit that pulls its best arm, and now and then a random one.",
      [](const Spaces&) { return Preset<v1::BanditSettings>(R"({"epsilon": 0.1})"); },
      std::bind_front(Make, /*ucb=*/false)));
  registry.Add(Algorithm::Of(
      "ucb", "A bandit that pulls the arm with the highest upper confidence bound.",
      [](const Spaces&) { return Preset<v1::BanditSettings>(R"({"epsilon": 0})"); },
      std::bind_front(Make, /*ucb=*/true)));
}

}  // namespace rlserve
