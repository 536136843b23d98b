// What temporal-difference and Monte Carlo learners share, and critics too.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "agents/greedy.h"
#include "agents/learner.h"
#include "agents/td/target_monitor.h"
#include "agents/td/trajectory.h"
#include "agents/td/value_policy.h"

namespace rlserve {

// What the next observation is taken to be worth.
enum class Target : uint8_t {
  kState,     // Its own value: prediction.
  kSampled,   // That of the action taken there: SARSA.
  kExpected,  // The mean under the exploring policy.
  kMax,       // The best action's: Q-learning.
  kDouble,    // One estimate's value of the action that the other thinks best.
};

struct ValueOptions {
  Target target = Target::kMax;
  double discount = 1;
  Schedule learning_rate;
  double initial_value = 0;
  uint64_t seed = 0;
  ApproximatorOptions approximator;
  // `actions` and `on_policy` follow from the target.
  ValuePolicy::Options policy;
};

// Moves values toward targets. A subclass decides which targets, and when.
class ValueLearner : public Learner {
 public:
  // The first argument of every subclass's constructor.
  static absl::StatusOr<std::unique_ptr<ValuePolicy>> MakePolicy(const ValueOptions& options,
                                                                 const Spaces& spaces);

  LearnerTraits traits() const override;
  absl::Status Check(const Transitions& transitions) const override;
  absl::Status CutLane(int lane) final;
  const Policy& policy() const override { return *policy_; }
  std::unique_ptr<Policy> Freeze() const override;
  absl::Status SetValues(const Batch& observations, const Estimates& values) override;
  LearnerReport Report() const override;
  void Serialize(Archive& archive) override;

 protected:
  struct Lane {
    Trajectory steps;
    Trace trace = {};
    // The last step's target waits for the next action.
    bool awaits_action = false;
    // The most steps that it has held, whose memory it keeps.
    int room = 0;
  };
  using Hold = ShortLock::Writing;

  ValueLearner(std::unique_ptr<ValuePolicy> policy, const ValueOptions& options,
               const Spaces& spaces);

  // Ends the lane's episode as if it had been truncated.
  virtual void Cut(Lane& lane, Hold& hold) = 0;

  // Learn, given the function that learns from one row.
  template <class LearnRow>
  absl::Status LearnRows(const Transitions& transitions, LearnRow learn_row) {
    Hold hold(values_.lock());
    const int rows = transitions.rows();
    for (int row = 0; row < rows && !monitor_.diverged(); ++row, hold.Pause()) {
      monitor_.AllowReward(transitions.rewards[row]);
      if (holds_back_) Attain(transitions.rewards[row] / (1 - discount_));
      learn_row(row, hold);
      values_.CountTransitions(1);
    }
    return Health();
  }

  // INVALID_ARGUMENT unless the rows have lanes or each ends its episode. `need` is the message.
  static absl::Status RequireLanes(const Transitions& transitions, absl::string_view need);
  // RESOURCE_EXHAUSTED if the lanes' traces of `function` would take too much memory.
  static absl::Status CheckTraceRoom(const Transitions& transitions, const Approximator& function);
  // What those traces take, here and in a checkpoint.
  int64_t TraceBytes(const Approximator& function) const;
  // Rows without lanes share one, which each of them must leave empty.
  Lane& LaneOf(const Transitions& transitions, int row) {
    if (transitions.lanes.empty()) return spare_lane_;
    if (transitions.lanes[row] >= lanes_.size()) AddLanes(transitions.lanes[row] + 1);
    return lanes_[transitions.lanes[row]];
  }
  void AddStep(Lane& lane, const Transitions& transitions, int row, const Trajectory::Step& step) {
    lane.steps.Append(transitions, row, step);
    CountRoom(lane);
  }
  int lane_count() const { return static_cast<int>(lanes_.size()); }
  // -1 for the one that rows without lanes share.
  int NumberOf(const Lane& lane) const {
    return &lane == &spare_lane_ ? -1 : static_cast<int>(&lane - lanes_.data());
  }
  // Whether its steps have filled its share of the memory for all lanes.
  bool HoldsTooMuch(const Lane& lane) const {
    return int64_t{lane.steps.size()} * lane_count() >= max_held_steps_;
  }

  int ActionOf(const Batch& actions, int row) const {
    return actions_ ? static_cast<int>(actions_->Index(actions, row)) : 0;
  }

  // A network can chase its own extrapolation without end, unless the values from which it
  // bootstraps are held to what the rewards can add up to.
  double Attainable(double value) const {
    return holds_back_ ? std::clamp(value, least_value_, greatest_value_) : value;
  }

  // What an observation is worth to the target, a sampled one being replaced by its mean. `half` is
  // where the estimate being updated begins among the outputs.
  [[gnu::always_inline]] double Bootstrap(const Batch& observations, const Masks& masks, int row,
                                          int half = 0) {
    values_.Encode(observations, row, next_);
    const std::span<const double> values = values_.Predict(next_);
    if (target_ == Target::kState) return Attainable(values[0]);
    const std::span<const uint8_t> legal = actions_->Legal(masks, row, legal_);
    if (target_ == Target::kMax) return Attainable(BestValue(values, legal));
    if (target_ == Target::kDouble) return Attainable(CrossValue(values, legal, half));
    return Attainable(EpsilonGreedy(values, legal, policy_->Epsilon(next_)).MeanValue());
  }

  // Records an update of one output of `here_` toward `target`.
  struct Correction {
    double error;
    double rate;
  };
  Correction Correct(int output, double target) {
    const double estimate = values_.Predict(here_)[output];
    monitor_.Watch(estimate);
    const double error = monitor_.Error(target, estimate);
    const double rate = learning_rate_.At(values_.transitions(), values_.visits(here_, output));
    values_.CountVisit(here_, output);
    return {error, rate};
  }

  // A rate that starts at 1 and decays would overshoot at first, when multiplied by a large ratio.
  double Weighted(double rate, double ratio) const {
    if (ratio == 1) return rate;
    return std::min(ratio * rate, learning_rate_.per_visit() ? 1 : kLargestStep);
  }

  // Adds one output of `here_` to a trace, and applies its correction to all that the trace holds.
  void StepAlongTrace(int output, const Correction& correction, double lambda, Trace& trace,
                      double ratio = 1, bool replace = false);

  // An error once it has diverged.
  absl::Status Health() const;

  const std::unique_ptr<ValuePolicy> policy_;
  ValueFunction& values_;
  const Enumeration* const actions_;  // Null for prediction.
  const Spaces spaces_;
  const Target target_;
  const double discount_;
  const Schedule learning_rate_;
  TargetMonitor monitor_;
  Random random_;
  Input here_;  // The observation being updated.
  Input next_;
  Flags legal_;
  std::vector<double> scratch_;

 private:
  static constexpr double kLargestStep = 1e100;

  void Attain(double value) {
    least_value_ = std::min(least_value_, value);
    greatest_value_ = std::max(greatest_value_, value);
  }
  void CountRoom(Lane& lane) {
    if (lane.steps.size() <= lane.room) return;
    room_ += lane.steps.size() - std::exchange(lane.room, lane.steps.size());
  }
  int64_t DefaultSteps() const;
  void AddLanes(int count);
  double CrossValue(std::span<const double> values, std::span<const uint8_t> legal, int half);

  const int64_t initial_parameters_;
  const int64_t max_held_steps_;
  const bool holds_back_;
  double least_value_ = 0;
  double greatest_value_ = 0;
  std::vector<double> direction_;  // All 0 between updates.
  std::vector<Lane> lanes_;
  Lane spare_lane_;
  int64_t room_ = 0;  // Of all the lanes.
};

}  // namespace rlserve
