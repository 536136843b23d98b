// Monte Carlo prediction and control (Sutton and Barto, chapter 5).
#include "absl/container/flat_hash_set.h"
#include "agents/registry.h"
#include "agents/td/given_policy.h"
#include "agents/td/value_learner.h"
#include "agents/td/value_options.h"
#include "core/archive.h"
#include "core/settings.h"
#include "rlserve/v1/value_settings.pb.h"

namespace rlserve {
namespace {

using Settings = v1::MonteCarloSettings;

bool IsOffPolicy(const Settings& settings) {
  return settings.importance_sampling() != Settings::IMPORTANCE_SAMPLING_UNSPECIFIED;
}

bool ScalesReturns(const Settings& settings) {
  return settings.importance_sampling() == Settings::IMPORTANCE_SAMPLING_ORDINARY ||
         settings.importance_sampling() == Settings::IMPORTANCE_SAMPLING_PER_DECISION;
}

int64_t PieceLength(const Settings& settings, Target target) {
  constexpr int64_t kLongest = 10'000;
  if (settings.has_max_episode_steps()) return settings.max_episode_steps();
  if (target != Target::kMax) return kLongest;
  // Off-policy control learns only from the steps after a piece's last exploratory action, and the
  // variance of their ratios grows exponentially with their number.
  return std::max<int64_t>(std::llround(1 / std::max(1 - settings.discount(), 1.0 / kLongest)), 10);
}

class MonteCarlo final : public ValueLearner {
 public:
  MonteCarlo(std::unique_ptr<ValuePolicy> policy, const ValueOptions& options,
             const Settings& settings, const Spaces& spaces)
      : ValueLearner(std::move(policy), options, spaces),
        every_visit_(settings.has_every_visit() ? settings.every_visit()
                                                : options.target == Target::kMax),
        off_policy_(IsOffPolicy(settings)),
        per_decision_(settings.importance_sampling() == Settings::IMPORTANCE_SAMPLING_PER_DECISION),
        ordinary_(ScalesReturns(settings)),
        max_episode_steps_(PieceLength(settings, options.target)) {}

  LearnerTraits traits() const override {
    LearnerTraits traits = ValueLearner::traits();
    // The policy improves only when an episode ends, so few should be under way.
    traits.num_envs = std::min(traits.num_envs, 8);
    // Returns are noisier than bootstrapped targets, and more so once scaled by their ratios.
    if (values_.table()) traits.default_steps = ordinary_ && actions_ ? 60'000'000 : 20'000'000;
    return traits;
  }

  absl::Status Check(const Transitions& transitions) const override {
    RETURN_IF_ERROR(RequireLanes(transitions, "monte-carlo needs lanes"));
    if (off_policy_ && transitions.behavior_probabilities.size() != transitions.rows()) {
      return Invalid("importance_sampling needs behavior_probabilities or decision_ids");
    }
    return ValueLearner::Check(transitions);
  }

  absl::Status Learn(const Transitions& transitions) override {
    return LearnRows(transitions, [&](int row, Hold& hold) {
      Lane& lane = LaneOf(transitions, row);
      AddStep(
          lane, transitions, row,
          {ActionOf(transitions.actions, row), transitions.rewards[row], Ratio(transitions, row)});
      if (target_ == Target::kMax) lane.steps.KeepChoice(transitions, row);
      if (transitions.terminated[row]) {
        Finish(lane, 0, hold);
      } else if (transitions.truncated[row] || lane.steps.size() >= max_episode_steps_ ||
                 HoldsTooMuch(lane)) {
        Cut(lane, hold);
      }
    });
  }

  void Serialize(Archive& archive) override {
    ValueLearner::Serialize(archive);
    archive(mean_ratios_);
  }

 private:
  // A longer product of ratios would overflow.
  static constexpr double kLargestRatio = 1e15;

  double Ratio(const Transitions& transitions, int row) {
    if (!actions_) return policy_->options().given->Ratio(transitions, row, scratch_);
    return off_policy_ ? 1 / transitions.behavior_probabilities[row] : 1;
  }

  void Cut(Lane& lane, Hold& hold) override {
    if (lane.steps.empty()) return;
    Finish(lane, Bootstrap(lane.steps.next_observation(), lane.steps.next_mask(), 0), hold);
  }

  void Finish(Lane& lane, double next_value, Hold& hold) {
    const Trajectory& steps = lane.steps;
    MarkVisitsThatCount(steps);
    if (target_ == Target::kMax) FindGreedyChances(steps, hold);
    double sampled_return = next_value;
    double ratio = 1;
    for (int index = steps.size(); index-- > 0; hold.Pause()) {
      const Trajectory::Step& step = steps[index];
      if (per_decision_) sampled_return = KeepFinite(sampled_return * std::exchange(ratio, 1));
      sampled_return = step.reward + discount_ * sampled_return;
      // A state's value depends on the action taken there, but an action's value takes it as given.
      if (!actions_) ratio = std::min(ratio * step.ratio, kLargestRatio);
      if (ratio == 0 && !ordinary_) break;
      if (counts_[index]) {
        values_.Visit(steps.observations(), steps.RowOf(index), here_);
        Update(step.action, sampled_return, ratio);
      }
      if (target_ == Target::kMax) {
        ratio = std::min(ratio * step.ratio * greedy_chances_[index], kLargestRatio);
      }
    }
    lane.steps.Clear();
  }

  // The textbook asks whether an action is greedy after learning from its return. That passes on
  // lucky returns and drops the others, so here it is settled before the episode's first update.
  void FindGreedyChances(const Trajectory& steps, Hold& hold) {
    greedy_chances_.assign(steps.size(), 0);
    for (int index = steps.size(); index-- > 0; hold.Pause()) {
      values_.Encode(steps.observations(), steps.RowOf(index), next_);
      const EpsilonGreedy greedy(policy_->ActionValues(next_),
                                 actions_->Legal(steps.masks(), steps.RowOf(index), legal_));
      greedy_chances_[index] = greedy.Probability(steps[index].action);
      if (greedy_chances_[index] == 0 && !per_decision_) return;
    }
  }

  void MarkVisitsThatCount(const Trajectory& steps) {
    counts_.assign(steps.size(), 1);
    if (every_visit_) return;
    seen_.clear();
    for (int index = 0; index < steps.size(); ++index) {
      const uint64_t key =
          Fingerprint(steps.observations(), steps.RowOf(index)) + steps[index].action;
      counts_[index] = seen_.insert(key).second;
    }
  }

  void Update(int output, double sampled_return, double ratio) {
    const double target = ordinary_ ? ratio * sampled_return : sampled_return;
    if (ordinary_ && (ratio > 1 || per_decision_)) monitor_.AllowValue(target);
    const auto [error, rate] = Correct(output, target);
    const bool weighted = !ordinary_ && target_ != Target::kExpected;
    values_.Step(here_, output, error, weighted ? WeightedRate(output, ratio, rate) : rate);
  }

  // The rate times a ratio over the mean ratio. At a rate of 1 / n, that is its share of their sum.
  // A table's mean forgets as its values do, or one huge early ratio would freeze the entry.
  double WeightedRate(int output, double ratio, double rate) {
    constexpr double kSharedForgetting = 1e-3;
    const size_t entry = static_cast<size_t>(here_.row) * values_.outputs() + output;
    if (entry >= mean_ratios_.size()) mean_ratios_.resize(entry + 1, 1);
    const double forgetting = values_.table() ? rate : kSharedForgetting;
    double& mean = mean_ratios_[entry];
    mean = (1 - forgetting) * mean + forgetting * ratio;
    return std::min(rate * ratio / mean, 1.0);
  }

  const bool every_visit_;
  const bool off_policy_;
  const bool per_decision_;
  const bool ordinary_;  // Ratios scale the target, not the rate.
  const int64_t max_episode_steps_;
  std::vector<double> mean_ratios_;  // [table rows, outputs]
  std::vector<double> greedy_chances_;
  Flags counts_;
  absl::flat_hash_set<uint64_t> seen_;
};

Settings Defaults(const Spaces& spaces) {
  const auto settings = Preset<Settings>(R"({"discount": 0.99})");
  if (ApproximatorOptions().KindFor(spaces.observation) != Approximator::Kind::kTable) {
    return Preset(R"({"epsilon": {"start": 0.3, "end": 0, "power": 1, "visits": 100000}})",
                  settings);
  }
  return Preset(R"({"epsilon": {"start": 0.3, "end": 0, "power": 0.5, "visits": 3000}})", settings);
}

absl::StatusOr<std::unique_ptr<Learner>> Make(const Settings& settings,
                                              const LearnerContext& context) {
  const bool predicts = GivenPolicy::IsSet(settings.policy());
  const Target target = predicts                ? Target::kState
                        : IsOffPolicy(settings) ? Target::kMax
                                                : Target::kExpected;
  ValueOptions options = ValueOptionsFrom(settings, context, target,
                                          predicts ? Estimand::kMean : Estimand::kChangingReturns);
  options.policy.exploring_starts = settings.exploring_starts();
  if (predicts) {
    ASSIGN_OR_RETURN(options.policy.given, GivenPolicy::Make(settings.policy(), context));
    if (!IsOffPolicy(settings)) options.policy.epsilon = {};
  }
  ASSIGN_OR_RETURN(auto policy, ValueLearner::MakePolicy(options, context.spaces));
  return std::make_unique<MonteCarlo>(std::move(policy), options, settings, context.spaces);
}

}  // namespace

void RegisterMonteCarlo(AlgorithmRegistry& registry) {
  registry.Add(Algorithm::Of(
      "monte-carlo", "Control or prediction from the returns of whole episodes.", Defaults, Make));
}

}  // namespace rlserve
