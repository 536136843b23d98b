#include <algorithm>
#include <cmath>
#include <limits>

#include "agents/export/choice.h"
#include "agents/policy_gradient/actor.h"
#include "agents/policy_gradient/gaussian.h"
#include "core/status.h"

namespace rlserve {
namespace {

// An independent normal distribution for each number of the action. The function's outputs are the
// means and then the logarithms of the spreads, in units in which the bounds are -1 and 1.
class GaussianActor final : public Actor {
 public:
  GaussianActor(std::unique_ptr<Approximator> function, const Space& actions,
                const ActorOptions& options)
      : Actor(std::move(function)),
        first_log_spread_(std::log(options.initial_spread)),
        min_log_spread_(std::log(options.min_spread)),
        natural_mean_steps_(options.natural_mean_steps) {
    for (int i = 0; i < actions.size(); ++i) {
      axes_.push_back(ActionAxis::Between(actions.low()[i], actions.high()[i]));
    }
  }

  int action_count() const override { return 0; }
  std::unique_ptr<Actor> Clone() const override { return std::make_unique<GaussianActor>(*this); }

  void Evaluate(const Situation& situation, bool /*greedy*/, Workspace& work) const override {
    function().Encode(situation.observations, situation.row, work.input);
    Predict(work);
  }

  void Draw(bool greedy, Random& random, Workspace& work, Decisions& decisions,
            int row) const override {
    double log_density = 0;
    for (size_t i = 0; i < axes_.size(); ++i) {
      const Gaussian gaussian = Distribution(i, work);
      const double sample = gaussian.mean + (greedy ? 0 : gaussian.spread() * random.Normal());
      log_density += gaussian.LogDensity(sample) - axes_[i].log_unit;
      work.numbers[i] = axes_[i].FromUnits(sample);
    }
    decisions.samples.Write(row, work.numbers);
    for (size_t i = 0; i < axes_.size(); ++i) {
      work.numbers[i] = std::clamp(work.numbers[i], axes_[i].low, axes_[i].high);
    }
    decisions.actions.Write(row, work.numbers);
    decisions.probabilities[row] =
        greedy ? 1 : std::exp(std::clamp(log_density, -kMaxExponent, kMaxExponent));
  }

  void Export(PolicyGraph& graph) const override {
    const Symbol means = function().Export(graph.observations()).Columns(0, std::ssize(axes_));
    graph.SetActions(FromUnits(means.Clamp(-kMaxMean, kMaxMean), axes_));
  }

  double Visit(const Situation& situation, Workspace& work) override {
    function().Visit(situation.observations, situation.row, work.input);
    Predict(work);
    work.gradient.assign(2 * axes_.size(), 0);
    double entropy = 0;
    for (size_t i = 0; i < axes_.size(); ++i) {
      entropy += Distribution(i, work).entropy() + axes_[i].log_unit;
    }
    return entropy;
  }

  void AddScore(const Batch& actions, int row, double weight, Workspace& work) const override {
    actions.Read(row, work.numbers);
    for (size_t i = 0; i < axes_.size(); ++i) {
      const Gaussian gaussian = Distribution(i, work);
      const double deviation = std::clamp(gaussian.Deviation(axes_[i].InUnits(work.numbers[i])),
                                          -kMaxDeviation, kMaxDeviation);
      const double metric = natural_mean_steps_ ? std::exp(2 * gaussian.log_spread) : 1;
      work.gradient[i] += weight * metric * gaussian.MeanScore(deviation);
      work.gradient[axes_.size() + i] += weight * Gaussian::LogSpreadScore(deviation);
    }
  }

  void AddEntropyGradient(double weight, Workspace& work) const override {
    for (double& gradient : std::span(work.gradient).last(axes_.size())) gradient += weight;
  }

  // An output that is past its useful range may only move back, or it would drift for ever.
  void Step(double rate, Workspace& work) override {
    const auto hold = [&](size_t output, double value, double low, double high) {
      double& gradient = work.gradient[output];
      if (gradient > 0 ? value >= high : value <= low) gradient = 0;
    };
    for (size_t i = 0; i < axes_.size(); ++i) {
      const ActionAxis& axis = axes_[i];
      const Gaussian gaussian = Distribution(i, work);
      hold(i, gaussian.mean, axis.InUnits(axis.low) - 1, axis.InUnits(axis.high) + 1);
      hold(axes_.size() + i, gaussian.log_spread, min_log_spread_, MaxLogSpread());
    }
    Actor::Step(rate, work);
  }

 private:
  // A sample this far out was not drawn from anything like the present policy.
  static constexpr double kMaxDeviation = 6;
  // These keep samples within a float, and densities positive and within a double.
  static constexpr double kMaxMean = 1e15;
  static constexpr double kMaxExponent = 700;

  double MaxLogSpread() const { return std::max(first_log_spread_, 0.0) + 1; }

  void Predict(Workspace& work) const {
    const std::span<const double> outputs = function().Predict(work.input);
    work.outputs.assign(outputs.begin(), outputs.end());
    work.numbers.resize(axes_.size());
  }

  Gaussian Distribution(size_t axis, const Workspace& work) const {
    return {std::clamp(work.outputs[axis], -kMaxMean, kMaxMean),
            std::clamp(first_log_spread_ + work.outputs[axes_.size() + axis], min_log_spread_,
                       MaxLogSpread())};
  }

  std::vector<ActionAxis> axes_;
  double first_log_spread_;
  double min_log_spread_;
  bool natural_mean_steps_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Actor>> MakeGaussianActor(const ActorOptions& options,
                                                         const Spaces& spaces) {
  if (options.min_spread > options.initial_spread) {
    return Invalid("min_spread is ", options.min_spread, ", but must not be above initial_spread, ",
                   options.initial_spread);
  }
  if (options.preferences != ActorOptions::Preferences::kState) {
    return Invalid("preferences must be \"state\" for the real actions ", spaces.action.ToString());
  }
  const Outputs outputs = {.count = 2 * spaces.action.size()};
  ASSIGN_OR_RETURN(auto function, MakeApproximator(options.approximator, spaces.observation,
                                                   outputs, options.seed));
  return std::make_unique<GaussianActor>(std::move(function), spaces.action, options);
}

}  // namespace rlserve
