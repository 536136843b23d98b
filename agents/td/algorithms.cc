// The familiar names of temporal-difference methods.
#include "agents/registry.h"
#include "agents/td/given_policy.h"
#include "agents/td/td_learner.h"
#include "agents/td/value_options.h"
#include "core/settings.h"
#include "rlserve/v1/value_settings.pb.h"

namespace rlserve {
namespace {

using Kind = Approximator::Kind;

v1::TdSettings Defaults(Target target, const Spaces& spaces) {
  const auto settings = Preset<v1::TdSettings>(R"({"discount": 0.99, "n_step": 1})");
  if (target == Target::kState) return Preset(R"({"epsilon": 0})", settings);
  if (ApproximatorOptions().KindFor(spaces.observation) != Kind::kTable) {
    return Preset(R"({"epsilon": {"start": 0.3, "end": 0, "power": 1, "visits": 20000}})",
                  settings);
  }
  if (target == Target::kMax || target == Target::kDouble) {
    return Preset(R"({"epsilon": {"start": 1, "end": 0.2, "power": 1, "visits": 50}})", settings);
  }
  return Preset(R"({"epsilon": {"start": 0.3, "end": 0, "power": 0.5, "visits": 5000}})", settings);
}

absl::StatusOr<std::unique_ptr<Learner>> Make(Target target, const v1::TdSettings& settings,
                                              const LearnerContext& context) {
  const bool predicts = target == Target::kState;
  const double lookahead =
      settings.n_step() / std::max(1 - settings.discount() * settings.lambda(), 0.01);
  ValueOptions options = ValueOptionsFrom(settings, context, target,
                                          predicts                 ? Estimand::kPrediction
                                          : target == Target::kMax ? Estimand::kBestValues
                                                                   : Estimand::kNoisyValues,
                                          lookahead);
  if (predicts) {
    ASSIGN_OR_RETURN(options.policy.given, GivenPolicy::Make(settings.policy(), context));
  } else if (GivenPolicy::IsSet(settings.policy())) {
    return Invalid(
        "this algorithm learns its own policy; td, lstd and monte-carlo evaluate a given one");
  }
  const Kind kind = options.approximator.kind;
  const bool binary = kind == Kind::kTable || kind == Kind::kTiles || kind == Kind::kCoarse;
  const bool replacing = settings.traces() == v1::TdSettings::TRACES_UNSPECIFIED
                             ? binary && !predicts
                             : settings.traces() == v1::TdSettings::TRACES_REPLACING;
  return MakeTdLearner(options, {settings.n_step(), settings.lambda(), replacing}, context.spaces);
}

}  // namespace

void RegisterTemporalDifference(AlgorithmRegistry& registry) {
  const auto add = [&](const char* name, Target target, const char* summary) {
    registry.Add(Algorithm::Of(
        name, summary, [=](const Spaces& spaces) { return Defaults(target, spaces); },
        [=](const v1::TdSettings& settings, const LearnerContext& context) {
          return Make(target, settings, context);
        }));
  };
  add("q-learning", Target::kMax, "Off-policy TD control toward the best next action.");
  add("double-q", Target::kDouble, "Q-learning with two estimates, free of maximisation bias.");
  add("sarsa", Target::kSampled, "On-policy TD control toward the action taken next.");
  add("expected-sarsa", Target::kExpected, "On-policy TD control toward the mean next action.");
  add("td", Target::kState, "TD prediction of a given policy's state values.");
}

}  // namespace rlserve
