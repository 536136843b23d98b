#include "agents/td/td_learner.h"

#include "agents/td/given_policy.h"
#include "agents/td/table_loops.h"
#include "core/status.h"

namespace rlserve {
namespace {

class TdLearner final : public ValueLearner {
 public:
  TdLearner(std::unique_ptr<ValuePolicy> policy, const ValueOptions& options,
            const Horizon& horizon, const Spaces& spaces, int num_envs)
      : ValueLearner(std::move(policy), options, spaces),
        horizon_(horizon),
        one_step_(horizon.n_step == 1 && horizon.lambda == 0),
        plain_q_learning_(one_step_ && target_ == Target::kMax &&
                          IsPlainTable(values_, spaces.observation, spaces.action)),
        num_envs_(num_envs) {}

  LearnerTraits traits() const override {
    LearnerTraits traits = ValueLearner::traits();
    if (num_envs_ > 0) traits.num_envs = num_envs_;
    // Past one step, only Watkins's rule keeps another policy's actions out of the target.
    traits.off_policy = target_ == Target::kMax || target_ == Target::kDouble ||
                        (target_ == Target::kExpected && one_step_);
    return traits;
  }

  absl::Status Check(const Transitions& transitions) const override {
    if (!one_step_) {
      RETURN_IF_ERROR(RequireLanes(transitions, "n_step and lambda need lanes"));
    } else if (target_ == Target::kSampled && transitions.next_actions.empty()) {
      RETURN_IF_ERROR(RequireLanes(transitions, "sarsa needs next_actions or lanes"));
    }
    if (horizon_.lambda > 0) RETURN_IF_ERROR(CheckTraceRoom(transitions, values_.approximator()));
    return ValueLearner::Check(transitions);
  }

  absl::Status Learn(const Transitions& transitions) override {
    policy_->NoteRewards(transitions.rewards);
    if (plain_q_learning_ && transitions.rows() > 0) {
      QLearnOnPlainTable(transitions, discount_, learning_rate_, values_, monitor_);
      values_.Encode(transitions.observations, transitions.rows() - 1, here_);
      return Health();
    }
    if (one_step_ && target_ != Target::kSampled) {
      return LearnRows(transitions, [&](int row, Hold&) { LearnAlone(transitions, row); });
    }
    return LearnRows(transitions,
                     [&](int row, Hold& hold) { LearnInLane(transitions, row, hold); });
  }

  LearnerReport Report() const override {
    LearnerReport report = ValueLearner::Report();
    if (horizon_.lambda > 0) report.lane_bytes += TraceBytes(values_.approximator());
    return report;
  }

 private:
  // One step whose target needs no other row.
  [[gnu::always_inline]] void LearnAlone(const Transitions& transitions, int row) {
    const int half = ChooseHalf();
    const double target = transitions.rewards[row] + discount_ * NextValue(transitions, row, half);
    values_.Visit(transitions.observations, row, here_);
    Move(half + ActionOf(transitions.actions, row), target, Ratio(transitions, row));
  }

  void LearnInLane(const Transitions& transitions, int row, Hold& hold) {
    Lane& lane = LaneOf(transitions, row);
    const int action = ActionOf(transitions.actions, row);
    if (std::exchange(lane.awaits_action, false)) {
      Slide(lane, ActionValue(transitions.observations, row, action), /*half=*/0);
    } else if (LeavesTargetPolicy(transitions, row, action)) {
      Cut(lane, hold);
    }

    const bool ends = transitions.ends_episode(row);
    lane.awaits_action = target_ == Target::kSampled && !ends && transitions.next_actions.empty();
    if (one_step_ && !lane.awaits_action) return LearnAlone(transitions, row);
    AddStep(lane, transitions, row, {action, transitions.rewards[row], Ratio(transitions, row)});
    if (lane.awaits_action || (!ends && lane.steps.size() < horizon_.n_step)) return;
    const int half = ChooseHalf();
    const double next_value = NextValue(transitions, row, half);
    ends ? Finish(lane, next_value, half, hold) : Slide(lane, next_value, half);
  }

  void Cut(Lane& lane, Hold& hold) override {
    if (lane.steps.empty()) return lane.trace.Clear();
    const int half = ChooseHalf();
    Finish(lane, Bootstrap(lane.steps.next_observation(), lane.steps.next_mask(), 0, half), half,
           hold);
  }

  // Watkins's rule: what follows an exploratory action says nothing about the greedy policy.
  bool LeavesTargetPolicy(const Transitions& transitions, int row, int action) {
    if (target_ != Target::kMax && target_ != Target::kDouble) return false;
    values_.Encode(transitions.observations, row, next_);
    const std::span<const double> values = policy_->ActionValues(next_);
    return values[action] < BestValue(values, actions_->Legal(transitions.masks, row, legal_));
  }

  // Double learning updates one of its two estimates, by the toss of a coin.
  int ChooseHalf() {
    return target_ == Target::kDouble ? static_cast<int>(random_.Below(2)) * policy_->action_count()
                                      : 0;
  }

  double Ratio(const Transitions& transitions, int row) {
    return actions_ ? 1 : policy_->options().given->Ratio(transitions, row, scratch_);
  }

  double ActionValue(const Batch& observations, int row, int action) {
    values_.Encode(observations, row, next_);
    return Attainable(values_.Predict(next_)[action]);
  }

  // A time limit is not an end: it still bootstraps.
  [[gnu::always_inline]] double NextValue(const Transitions& transitions, int row, int half) {
    if (transitions.terminated[row]) return 0;
    if (target_ == Target::kSampled && !transitions.next_actions.empty()) {
      return ActionValue(transitions.next_observations, row,
                         ActionOf(transitions.next_actions, row));
    }
    return Bootstrap(transitions.next_observations, transitions.next_masks, row, half);
  }

  // Updates the oldest step if the window is full.
  void Slide(Lane& lane, double next_value, int half) {
    if (lane.steps.size() >= horizon_.n_step) UpdateOldest(lane, next_value, half);
  }

  void Finish(Lane& lane, double next_value, int half, Hold& hold) {
    for (; !lane.steps.empty(); hold.Pause()) UpdateOldest(lane, next_value, half);
    lane.trace.Clear();
  }

  void UpdateOldest(Lane& lane, double next_value, int half) {
    Trajectory& steps = lane.steps;
    double target = next_value;
    double ratio = 1;
    for (int index = steps.size(); index-- > 0;) {
      target = steps[index].reward + discount_ * target;
      ratio *= steps[index].ratio;
    }
    values_.Visit(steps.observations(), steps.RowOf(0), here_);
    const int output = half + steps[0].action;
    if (horizon_.lambda > 0) {
      StepAlongTrace(output, Correct(output, target), horizon_.lambda, lane.trace, ratio,
                     horizon_.replacing_traces);
    } else {
      Move(output, target, ratio);
    }
    steps.DropFirst();
  }

  void Move(int output, double target, double ratio) {
    const auto [error, rate] = Correct(output, target);
    values_.Step(here_, output, error, Weighted(rate, ratio));
  }

  const Horizon horizon_;
  const bool one_step_;
  const bool plain_q_learning_;
  const int num_envs_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Learner>> MakeTdLearner(const ValueOptions& options,
                                                       const Horizon& horizon, const Spaces& spaces,
                                                       int num_envs) {
  if (horizon.n_step > 1 && horizon.lambda > 0) {
    return Invalid("n_step and lambda are two ways to look ahead; set only one of them");
  }
  ASSIGN_OR_RETURN(auto policy, ValueLearner::MakePolicy(options, spaces));
  return std::make_unique<TdLearner>(std::move(policy), options, horizon, spaces, num_envs);
}

}  // namespace rlserve
