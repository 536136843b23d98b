#include "agents/policy_gradient/policy_gradient_learner.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "agents/given_values.h"
#include "agents/policy_gradient/actor_policy.h"
#include "agents/td/value_learner.h"
#include "core/archive.h"
#include "core/status.h"

namespace rlserve {
namespace {

using Kind = Approximator::Kind;

// The mean of about the last thousand values.
class RecentMean {
 public:
  double value() const { return mean_; }
  void Add(double value) {
    count_ = std::min(count_ + 1, kWindow);
    mean_ += (value - mean_) / count_;
  }
  void Serialize(Archive& archive) { archive(count_, mean_); }

 private:
  static constexpr double kWindow = 1000;

  double count_ = 0;
  double mean_ = 0;
};

// A value learner, the critic, each of whose updates also moves an actor.
class PolicyGradientLearner final : public ValueLearner {
 public:
  PolicyGradientLearner(std::unique_ptr<ValuePolicy> critic, const ValueOptions& critic_options,
                        std::unique_ptr<Actor> actor, const PolicyGradientOptions& options,
                        const Spaces& spaces)
      : ValueLearner(std::move(critic), critic_options, spaces),
        options_(options),
        acting_(std::move(actor), values_, options.all_actions),
        actor_(acting_.actor()) {}

  LearnerTraits traits() const override {
    const Kind kind = actor_.function().kind();
    const bool tabular = kind == Kind::kTable;
    // A network forgets unless successive rows come from many different episodes.
    return {.num_envs = kind == Kind::kNetwork ? 32 : 8,
            .default_steps = tabular ? ValueLearner::traits().default_steps : 500'000,
            .keep_best = !tabular,
            .on_policy_values = true,
            .differential_values = options_.average_reward_rate > 0,
            .mixed_policy = true};
  }

  absl::Status Check(const Transitions& transitions) const override {
    const char* need = options_.whole_episodes      ? "learning from whole episodes needs lanes"
                       : options_.window > 1        ? "n_step needs lanes"
                       : options_.lambda > 0        ? "lambda needs lanes"
                       : options_.discount_gradient ? "discount_gradient needs lanes"
                                                    : nullptr;
    if (need != nullptr) RETURN_IF_ERROR(RequireLanes(transitions, need));
    if (options_.lambda > 0) {
      RETURN_IF_ERROR(CheckTraceRoom(transitions, values_.approximator()));
      RETURN_IF_ERROR(CheckTraceRoom(transitions, actor_.function()));
    }
    return ValueLearner::Check(transitions);
  }

  absl::Status Learn(const Transitions& transitions) override {
    return LearnRows(transitions, [&](int row, Hold& hold) {
      Lane& lane = LaneOf(transitions, row);
      Episode& episode = EpisodeOf(lane);
      AddStep(lane, transitions, row,
              {ActionOf(transitions.actions, row), transitions.rewards[row], episode.weight});
      lane.steps.KeepChoice(transitions, row);
      if (options_.discount_gradient) episode.weight *= discount_;

      if (transitions.terminated[row]) {
        Finish(lane, 0, hold);
      } else if (transitions.truncated[row]) {
        Cut(lane, hold);
      } else if (lane.steps.size() >= options_.window || HoldsTooMuch(lane)) {
        UpdateOldest(lane, options_.whole_episodes ? lane.steps.size() : 1, NextValue(lane), hold);
      }
    });
  }

  const Policy& policy() const override { return acting_; }
  std::unique_ptr<Policy> Freeze() const override { return acting_.Freeze(); }

  absl::Status SetValues(const Batch& observations, const Estimates& values) override {
    if (values.probabilities.empty()) return ValueLearner::SetValues(observations, values);
    auto* table = dynamic_cast<Table*>(&actor_.function());
    const int actions = actor_.action_count();
    if (table == nullptr || actions == 0 ||
        options_.actor.preferences != ActorOptions::Preferences::kState) {
      return NotNow("probabilities can be set only on a table of each state's preferences");
    }
    RETURN_IF_ERROR(CheckGivenProbabilities(values.probabilities, observations.rows(), actions));
    if (!values.state_values.empty() || !values.action_values.empty()) {
      RETURN_IF_ERROR(
          ValueLearner::SetValues(observations, {values.action_values, values.state_values}));
    }
    Hold hold(values_.lock());
    for (int row = 0; row < observations.rows(); ++row, hold.Pause()) {
      table->Visit(observations, row, work_.input);
      std::ranges::transform(
          std::span(values.probabilities).subspan(size_t{1} * row * actions, actions),
          table->values(work_.input).begin(), PreferenceFor);
    }
    return absl::OkStatus();
  }

  LearnerReport Report() const override {
    LearnerReport report = ValueLearner::Report();
    report.parameters += actor_.function().parameters();
    if (options_.lambda > 0)
      report.lane_bytes += TraceBytes(values_.approximator()) + TraceBytes(actor_.function());
    std::erase_if(report.statistics, [](const auto& entry) { return entry.first != "loss"; });
    report.statistics.emplace_back("entropy", entropy_.value());
    if (options_.average_reward_rate > 0) {
      report.statistics.emplace_back("average_reward", average_reward_);
    }
    return report;
  }

  void Serialize(Archive& archive) override {
    ValueLearner::Serialize(archive);
    archive(actor_.function(), squared_advantage_, entropy_, average_reward_);
    episodes_.resize(lane_count() + 1);
    for (Episode& episode : episodes_) {
      archive(episode.weight);
      actor_.function().SerializeTrace(episode.trace, archive);
    }
  }

 private:
  // The actor's part of a lane.
  struct Episode {
    double weight = 1;  // Of the next step's gradient: 1, or discount^t.
    Trace trace;
  };

  // A softmax cannot rule an action out, only make it negligible.
  static double PreferenceFor(double probability) { return std::log(std::max(probability, 1e-30)); }

  Episode& EpisodeOf(const Lane& lane) {
    if (episodes_.size() <= lane_count()) episodes_.resize(lane_count() + 1);
    return episodes_[NumberOf(lane) + 1];
  }

  // What the observation after a lane's last step is worth under the policy.
  double NextValue(const Lane& lane) {
    const Situation next = {lane.steps.next_observation(), lane.steps.next_mask(), 0};
    values_.Encode(next.observations, 0, next_);
    const std::span<const double> values = values_.Predict(next_);
    if (options_.all_actions) actor_.Evaluate(next, /*greedy=*/false, work_);
    return Attainable(options_.all_actions ? work_.softmax.Expectation(values) : values[0]);
  }

  void Cut(Lane& lane, Hold& hold) override {
    Finish(lane, lane.steps.empty() ? 0 : NextValue(lane), hold);
  }

  void Finish(Lane& lane, double next_value, Hold& hold) {
    UpdateOldest(lane, lane.steps.size(), next_value, hold);
    lane.trace.Clear();
    EpisodeOf(lane).weight = 1;
    EpisodeOf(lane).trace.Clear();
  }

  // Learns from the first `count` steps, whose returns all end in `next_value`, and drops them.
  void UpdateOldest(Lane& lane, int count, double next_value, Hold& hold) {
    Trajectory& steps = lane.steps;
    returns_.resize(steps.size());
    for (int index = steps.size(); index-- > 0;) {
      returns_[index] = next_value = steps[index].reward + discount_ * next_value;
    }
    // A baseline that had learned from an earlier step's return would know what this step's action
    // led to, and bias its gradient. So by default all are taken before the first update.
    baselines_.assign(count, std::nullopt);
    const bool held = !options_.all_actions && !options_.running_baseline;
    for (int index = 1; index < count && held; ++index, hold.Pause()) {
      values_.Encode(steps.observations(), steps.RowOf(index), next_);
      baselines_[index] = values_.Predict(next_)[0];
    }
    for (int index = 0; index < count; ++index, hold.Pause()) {
      const int rewards = steps.size();
      const double error =
          Update(lane, returns_[index] - rewards * average_reward_, baselines_[index]);
      average_reward_ += options_.average_reward_rate * error / rewards;
      steps.DropFirst();
    }
  }

  // Moves the actor and the critic for a lane's oldest step. The baseline is the critic's present
  // value unless given. Returns the critic's error.
  double Update(Lane& lane, double target, std::optional<double> baseline) {
    const Situation situation = {lane.steps.observations(), lane.steps.masks(),
                                 lane.steps.RowOf(0)};
    const int output = lane.steps[0].action;
    values_.Visit(situation.observations, situation.row, here_);
    entropy_.Add(actor_.Visit(situation, work_));
    const double actor_rate =
        options_.learning_rate.At(values_.transitions(), values_.visits(here_));
    const Correction correction = Correct(output, target);

    const std::span<const double> values = values_.Predict(here_);
    if (!options_.baseline) baseline = 0;
    if (!baseline) baseline = options_.all_actions ? work_.softmax.Expectation(values) : values[0];
    UpdateActor(lane, correction.error + (values[output] - *baseline), values, actor_rate);

    if (options_.lambda > 0) {
      StepAlongTrace(output, correction, options_.lambda, lane.trace);
    } else {
      values_.Step(here_, output, correction.error, correction.rate);
    }
    return correction.error;
  }

  void UpdateActor(Lane& lane, double advantage, std::span<const double> values, double rate) {
    const Trajectory& steps = lane.steps;
    squared_advantage_.Add(KeepFinite(advantage * advantage));
    const double unit = options_.normalize ? std::sqrt(squared_advantage_.value()) : 1;
    if (!(unit > 0)) return;

    const double weight = steps[0].ratio;
    if (options_.all_actions) {
      work_.softmax.AddExpectationGradient(values, weight / unit, work_.gradient);
    } else if (options_.lambda == 0) {
      actor_.AddScore(steps.actions(), steps.RowOf(0), weight * advantage / unit, work_);
    } else {
      FollowTrace(lane, advantage / unit, rate);
    }
    const double bonus = options_.entropy_bonus.At(values_.transitions(), values_.visits(here_));
    actor_.AddEntropyGradient(weight * bonus, work_);
    if (options_.all_actions || options_.lambda == 0 || bonus > 0) actor_.Step(rate, work_);
  }

  // Each state of a table has its own rate, so that goes into the trace with it.
  void FollowTrace(Lane& lane, double advantage, double rate) {
    const bool own_rates =
        actor_.function().kind() == Kind::kTable && options_.learning_rate.per_visit();
    Trace& trace = EpisodeOf(lane).trace;
    actor_.AddScore(lane.steps.actions(), lane.steps.RowOf(0),
                    lane.steps[0].ratio * (own_rates ? rate : 1), work_);
    actor_.Accumulate(discount_ * options_.lambda, work_, trace);
    actor_.function().Follow(trace, advantage, own_rates ? 1 : rate);
    std::ranges::fill(work_.gradient, 0);
  }

  const PolicyGradientOptions options_;
  ActorPolicy acting_;
  Actor& actor_;
  Actor::Workspace work_;
  std::vector<Episode> episodes_;  // For rows without a lane, and then for each lane.
  std::vector<double> returns_;
  std::vector<std::optional<double>> baselines_;
  RecentMean squared_advantage_;
  RecentMean entropy_;
  double average_reward_ = 0;
};

absl::StatusOr<std::unique_ptr<Actor>> MakeActor(const PolicyGradientOptions& options,
                                                 const Spaces& spaces) {
  const Kind kind = options.actor.approximator.kind;
  if (kind == Kind::kNearest || kind == Kind::kKernel) {
    return Invalid("a policy needs weights to follow a gradient, so the kinds \"nearest\" and ",
                   "\"kernel\" suit only critic_approximator");
  }
  const auto leaves = spaces.action.leaves();
  const auto real_leaves = std::ranges::count_if(leaves, IsReal, &Space::Leaf::dtype);
  if (real_leaves == 0) return MakeSoftmaxActor(options.actor, spaces);
  if (real_leaves < leaves.size()) {
    return Invalid("it needs actions that are all discrete or all real, but they are ",
                   spaces.action.ToString());
  }
  if (options.all_actions) {
    return Invalid("all_actions needs discrete actions, not ", spaces.action.ToString());
  }
  return MakeGaussianActor(options.actor, spaces);
}

}  // namespace

absl::StatusOr<std::unique_ptr<Learner>> MakePolicyGradientLearner(
    const PolicyGradientOptions& options, const Spaces& spaces) {
  ASSIGN_OR_RETURN(std::unique_ptr<Actor> actor, MakeActor(options, spaces));
  const ValueOptions critic_options = {
      .target = options.all_actions ? Target::kExpected : Target::kState,
      .discount = options.discount,
      .learning_rate = options.critic_learning_rate,
      .seed = Random(options.actor.seed).Next(),
      .approximator = options.critic};
  ASSIGN_OR_RETURN(auto critic, ValueLearner::MakePolicy(critic_options, spaces));
  return std::make_unique<PolicyGradientLearner>(std::move(critic), critic_options,
                                                 std::move(actor), options, spaces);
}

}  // namespace rlserve
