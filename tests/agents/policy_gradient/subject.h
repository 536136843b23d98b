// A policy-gradient learner, with short ways to feed it and to question it.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "agents/registry.h"
#include "core/status.h"
#include "tests/agents/learners.h"
#include "tests/status_matchers.h"

namespace rlserve {

using Numbers = std::vector<double>;

// The textbook's rules with whole steps, so that an update can be followed on paper.
inline constexpr char kOnPaper[] = R"({"discount": 0.5, "learning_rate": 1,
    "critic_learning_rate": 1, "normalize": false, "entropy_bonus": 0})";

enum class End { kNo, kTerminated, kTruncated, kBoth };

struct Row {
  Numbers state = {0};
  Numbers action = {0};
  double reward = 0;
  Numbers next = {0};
  End end = End::kNo;
  int lane = 0;  // -1 for none.
  Flags mask = {};
  Flags next_mask = {};
};

class Subject {
 public:
  Subject(const std::string& algorithm, const std::vector<std::string>& overlays,
          Spaces spaces = {Space::Discrete(4), Space::Discrete(2)})
      : spaces_(std::move(spaces)), learner_(Must(MakeLearner(algorithm, {spaces_}, overlays))) {}

  Learner* operator->() const { return learner_.get(); }
  Learner& operator*() const { return *learner_; }

  // One batch for each row.
  absl::Status Learn(const std::vector<Row>& rows) {
    for (const Row& row : rows) {
      Transitions transitions(spaces_);
      transitions.observations = One(spaces_.observation, row.state);
      transitions.actions = One(spaces_.action, row.action);
      transitions.rewards = {row.reward};
      transitions.next_observations = One(spaces_.observation, row.next);
      transitions.terminated = {row.end == End::kTerminated || row.end == End::kBoth};
      transitions.truncated = {row.end == End::kTruncated || row.end == End::kBoth};
      transitions.masks = MasksOf(row.mask);
      transitions.next_masks = MasksOf(row.next_mask);
      if (row.lane >= 0) transitions.lanes = {row.lane};
      RETURN_IF_ERROR(learner_->Check(transitions));
      RETURN_IF_ERROR(learner_->Learn(transitions));
    }
    return absl::OkStatus();
  }

  absl::Status Set(double state, const Estimates& values) {
    return learner_->SetValues(One(spaces_.observation, {state}), values);
  }

  Estimates At(const Numbers& state, const Flags& mask = {}, bool greedy = false) const {
    return learner_->policy().Estimate({One(spaces_.observation, state), MasksOf(mask), greedy});
  }
  double Value(double state) const { return At({state}).state_values[0]; }
  // How far action 0's preference is above action 1's.
  double Lead(double state) const {
    const Numbers probabilities = At({state}).probabilities;
    return std::log(probabilities[0] / probabilities[1]);
  }

  Decisions Act(const Numbers& state, Random& random, bool greedy = false) const {
    Decisions decisions(spaces_.action);
    learner_->policy().Act({One(spaces_.observation, state), {}, greedy}, random, decisions);
    return decisions;
  }

  double Statistic(const std::string& name) const { return StatisticOf(*learner_, name); }

  static Numbers Read(const Batch& batch) {
    Numbers numbers(batch.space().size());
    batch.Read(0, numbers);
    return numbers;
  }

 private:
  static Batch One(const Space& space, const Numbers& numbers) {
    Batch batch(space, 1);
    batch.Write(0, numbers);
    return batch;
  }
  static Masks MasksOf(const Flags& mask) { return {static_cast<int>(mask.size()), mask}; }

  Spaces spaces_;
  std::unique_ptr<Learner> learner_;
};

}  // namespace rlserve
