// A learner that is fed by hand.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "agents/registry.h"
#include "tests/agents/learners.h"
#include "tests/status_matchers.h"

namespace rlserve {

enum End { kGoesOn, kTerminated, kTruncated };

// A transition whose observations are one number each. What is negative is left out.
struct Row {
  double state = 0;
  int action = 0;
  double reward = 0;
  double next_state = 0;
  End end = kGoesOn;
  int lane = 0;
  int next_action = -1;
  double probability = -1;
  Flags mask = {};
  Flags next_mask = {};
};

inline Batch Column(const Space& space, const std::vector<double>& numbers) {
  Batch batch(space, static_cast<int>(numbers.size()));
  for (int row = 0; row < batch.rows(); ++row) batch.Write(row, {&numbers[row], 1});
  return batch;
}

inline LearnerContext Discrete(int states, int actions) {
  return {{Space::Discrete(states), Space::Discrete(actions)}};
}

// `settings` is the inside of a JSON object.
inline absl::StatusOr<std::unique_ptr<Learner>> TryStudent(const std::string& name,
                                                           const std::string& settings,
                                                           const LearnerContext& context) {
  return MakeLearner(name, context, {"{" + settings + "}"});
}

class Student {
 public:
  Student(const std::string& name, const std::string& settings,
          const LearnerContext& context = Discrete(6, 3))
      : spaces_(context.spaces), learner_(Must(TryStudent(name, settings, context))) {}

  Learner* operator->() const { return learner_.get(); }
  Learner& operator*() const { return *learner_; }

  absl::Status TryToLearn(const Row& row) {
    Transitions rows(spaces_);
    rows.observations = Column(spaces_.observation, {row.state});
    rows.actions = Column(spaces_.action, {1.0 * row.action});
    rows.rewards = {row.reward};
    rows.next_observations = Column(spaces_.observation, {row.next_state});
    rows.terminated = {row.end == kTerminated};
    rows.truncated = {row.end == kTruncated};
    rows.masks = MaskOf(row.mask);
    rows.next_masks = MaskOf(row.next_mask);
    if (row.lane >= 0) rows.lanes = {row.lane};
    if (row.next_action >= 0) rows.next_actions = Column(spaces_.action, {1.0 * row.next_action});
    if (row.probability >= 0) rows.behavior_probabilities = {row.probability};
    RETURN_IF_ERROR(learner_->Check(rows));
    return learner_->Learn(rows);
  }

  void Learn(const std::vector<Row>& rows) {
    for (const Row& row : rows) ASSERT_OK(TryToLearn(row));
  }

  // One number for prediction, and one per action for control.
  void Set(double state, const std::vector<double>& values) {
    Estimates estimates;
    (learner_->traits().predicts ? estimates.state_values : estimates.action_values) = values;
    ASSERT_OK(learner_->SetValues(Column(spaces_.observation, {state}), estimates));
  }

  Estimates Ask(double state, const Flags& mask = {}, bool greedy = false) const {
    return learner_->policy().Estimate(
        {Column(spaces_.observation, {state}), MaskOf(mask), greedy});
  }

  double Value(double state, int action = 0) const {
    const Estimates estimates = Ask(state);
    return learner_->traits().predicts ? estimates.state_values[0]
                                       : estimates.action_values[action];
  }

 private:
  static Masks MaskOf(const Flags& legal) { return {static_cast<int>(legal.size()), legal}; }

  Spaces spaces_;
  std::unique_ptr<Learner> learner_;
};

// An episode of the random walk over states 1 to 5, which pays 1 for leaving on the right.
inline std::vector<Row> RandomWalk(Random& random) {
  std::vector<Row> rows;
  for (double state = 3; state > 0 && state < 6; state = rows.back().next_state) {
    const double next = state + (random.Below(2) ? 1 : -1);
    rows.push_back(
        {state, 0, next == 6 ? 1.0 : 0.0, next, next == 0 || next == 6 ? kTerminated : kGoesOn});
  }
  return rows;
}

inline const std::string kByHand = R"("discount": 0.5, "learning_rate": 1)";

}  // namespace rlserve
