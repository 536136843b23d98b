// How a value-based agent acts.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "agents/enumeration.h"
#include "agents/nn/robust_moments.h"
#include "agents/schedule.h"
#include "agents/td/value_function.h"
#include "core/policy.h"

namespace rlserve {

class GivenPolicy;

// For control, it is epsilon-greedy in its action values. For prediction, it follows a given policy
// and holds that policy's state values.
class ValuePolicy final : public Policy {
 public:
  struct Options {
    Schedule epsilon;
    // The weight of UCB's bonus for arms that were seldom tried.
    double confidence = 0;
    // It is in standard deviations of the rewards, instead of in their units.
    bool relative_confidence = false;
    // An episode's first action is uniformly random.
    bool exploring_starts = false;
    // A state's value is its mean under exploration, not its best action's.
    bool on_policy = false;
    // Exactly one of these is set.
    std::optional<Enumeration> actions;
    std::shared_ptr<const GivenPolicy> given;
  };

  // For double learning, the outputs are two estimates of every action, one after the other.
  ValuePolicy(Options options, std::unique_ptr<Approximator> approximator, int outputs);

  void Act(const Query& query, Random& random, Decisions& decisions) const override;
  Estimates Estimate(const Query& query) const override;
  absl::Status Export(PolicyGraph& graph) const override;
  void Serialize(Archive& archive) override;

  // Fits a relative confidence to more rewards. It takes the lock.
  void NoteRewards(std::span<const double> rewards);

  // The rest is for its learner, which holds the lock.
  const Options& options() const { return options_; }
  ValueFunction& values() { return values_; }
  const ValueFunction& values() const { return values_; }
  int action_count() const { return action_count_; }

  double Epsilon(const Input& input) const {
    return options_.epsilon.At(values_.transitions(), values_.visits(input));
  }

  // One value per action, valid until `input` is used again.
  std::span<const double> ActionValues(Input& input) const {
    const std::span<const double> outputs = values_.Predict(input);
    return outputs.size() == action_count_ ? outputs : MeanOfHalves(outputs, input.outputs);
  }

 private:
  std::span<const double> MeanOfHalves(std::span<const double> outputs,
                                       std::vector<double>& means) const;
  std::span<const double> UpperBounds(Input& input) const;
  double Exploration(const Query& query, int row, const Input& input) const;
  std::span<const double> Preferences(const Query& query, Input& input) const;
  std::vector<double> Epsilons(const Query& query) const;

  Options options_;
  ValueFunction values_;
  int action_count_;
  RobustMoments rewards_;
  // The largest deviation so far: once one arm is favoured, the spread among the arms is hidden.
  double confidence_unit_;
};

}  // namespace rlserve
