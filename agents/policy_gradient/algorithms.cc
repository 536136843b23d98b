// The familiar names of policy-gradient methods, and their defaults.
#include <algorithm>
#include <cmath>

#include "agents/policy_gradient/policy_gradient_learner.h"
#include "agents/registry.h"
#include "core/settings.h"
#include "core/status.h"
#include "rlserve/v1/policy_gradient_settings.pb.h"

namespace rlserve {
namespace {

using Kind = Approximator::Kind;
using Settings = v1::PolicyGradientSettings;

Settings ActorCriticDefaults(const Spaces& /*spaces*/) {
  return Preset<Settings>(R"({
    "discount": 0.99, "n_step": 1, "max_episode_steps": 10000, "baseline": true,
    "average_reward_rate": 0.002, "normalize": true, "entropy_bonus": 0.03,
    "preferences": "state", "initial_spread": 1, "min_spread": 0.05})");
}

Settings ReinforceDefaults(const Spaces& spaces) {
  return Preset(R"({"whole_episodes": true})", ActorCriticDefaults(spaces));
}

// About how many rewards each update takes in.
double Lookahead(const PolicyGradientOptions& options) {
  const double decay = options.discount * (options.window > 1 ? 1 : options.lambda);
  const double reach = 1 / std::max(1 - decay, 0.01);
  return options.window > 1 ? std::min<double>(options.window, reach) : reach;
}

// The actor must be much slower than the critic, or it exploits the critic's mistakes. Advantages
// are normalised whatever their length, but a trace adds up many of them.
Schedule ActorRate(const PolicyGradientOptions& options) {
  const double scale = options.lambda > 0 ? 1 / std::sqrt(Lookahead(options)) : 1;
  switch (options.actor.approximator.kind) {
    case Kind::kTable:
      // A long episode pushes one state many times the same way, which must not lock the policy.
      if (options.whole_episodes)
        return {.start = 0.004, .end = 0.002, .power = 0.5, .visits = 1e5};
      // A brisk start finds the way before the critic's early pessimism is set.
      return {.start = 0.1 * scale, .end = 0.002 * scale, .power = 0.5, .visits = 400};
    case Kind::kNetwork:
      return {.start = 3e-5 * scale, .end = 3e-6 * scale, .power = 1, .visits = 2e5};
    default: return {.start = 0.02 * scale, .end = 0.002 * scale, .power = 1, .visits = 1e6};
  }
}

// It never falls to 0, since the critic has a changing policy to track.
Schedule CriticRate(const PolicyGradientOptions& options) {
  const double lookahead = Lookahead(options);
  // A trace can hold one entry `lookahead` times over.
  const double limit = options.lambda > 0 ? std::min(1.0, 2 / lookahead) : 1;
  if (options.critic.kind == Kind::kTable) {
    return {.start = limit, .end = 0.02 * limit, .power = 0.6, .visits = 20};
  }
  if (options.critic.kind == Kind::kNetwork) {
    return {.start = 3e-4, .end = 2e-5, .power = 1, .visits = 1e5};
  }
  const double start = 0.7 * std::min(1 / std::sqrt(lookahead), limit);
  return {.start = start, .end = start / 10, .power = 1, .visits = 1e6};
}

absl::Status CheckCombination(const Settings& settings) {
  const int horizons =
      (settings.n_step() > 1) + (settings.lambda() > 0) + settings.whole_episodes();
  if (horizons > 1) {
    return Invalid(
        "n_step, lambda and whole_episodes (which reinforce has) are three ways to look ",
        "ahead; set only one of them");
  }
  if (settings.average_reward() && settings.whole_episodes()) {
    return Invalid("average_reward is for tasks without episodes; use actor-critic");
  }
  if (settings.lambda() > 0 && !settings.baseline()) {
    return Invalid("lambda needs baseline, since traces follow the critic's errors");
  }
  return absl::OkStatus();
}

absl::StatusOr<std::unique_ptr<Learner>> Make(const Settings& settings,
                                              const LearnerContext& context) {
  RETURN_IF_ERROR(CheckCombination(settings));
  const auto form = [&](const v1::ApproximatorSettings& message) {
    ApproximatorOptions options = ApproximatorOptions::From(message);
    options.kind = options.KindFor(context.spaces.observation);
    options.allowance = context.allowance;
    return options;
  };
  PolicyGradientOptions options = {
      .discount = settings.average_reward() ? 1 : settings.discount(),
      .actor = {.approximator = form(settings.approximator()),
                .preferences = static_cast<ActorOptions::Preferences>(
                    std::max(settings.preferences(), Settings::PREFERENCES_STATE)),
                .initial_spread = settings.initial_spread(),
                .min_spread = settings.min_spread(),
                .natural_mean_steps = settings.normalize(),
                .seed = settings.seed()},
      .critic = form(settings.has_critic_approximator() ? settings.critic_approximator()
                                                        : settings.approximator()),
      .window = settings.whole_episodes() ? settings.max_episode_steps() : settings.n_step(),
      .lambda = settings.lambda(),
      .whole_episodes = settings.whole_episodes(),
      .baseline = settings.baseline(),
      .running_baseline = settings.running_baseline(),
      .all_actions = settings.all_actions(),
      .average_reward_rate = settings.average_reward() ? settings.average_reward_rate() : 0,
      .discount_gradient = settings.discount_gradient(),
      .normalize = settings.normalize(),
      .entropy_bonus = Schedule::From(settings.entropy_bonus())};
  options.learning_rate =
      settings.has_learning_rate() ? Schedule::From(settings.learning_rate()) : ActorRate(options);
  options.critic_learning_rate = settings.has_critic_learning_rate()
                                     ? Schedule::From(settings.critic_learning_rate())
                                     : CriticRate(options);
  return MakePolicyGradientLearner(options, context.spaces);
}

}  // namespace

void RegisterPolicyGradient(AlgorithmRegistry& registry) {
  registry.Add(Algorithm::Of("actor-critic",
                             "A softmax or Gaussian policy that follows a critic's TD errors.",
                             ActorCriticDefaults, Make));
  registry.Add(Algorithm::Of("reinforce",
                             "A softmax or Gaussian policy that follows whole episodes' returns.",
                             ReinforceDefaults, Make));
}

}  // namespace rlserve
