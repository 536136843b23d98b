// Parameterised distributions over actions: the part of a policy-gradient agent that chooses.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "agents/approximators/approximator.h"
#include "agents/policy_gradient/softmax.h"
#include "core/policy.h"

namespace rlserve {

// One observation, and the actions that are legal there.
struct Situation {
  const Batch& observations;
  const Masks& masks;
  int row;
};

struct ActorOptions {
  // What a softmax's preferences are a function of; numbered like the settings message's.
  enum class Preferences : uint8_t { kState = 1, kStateAction, kActionRows };

  ApproximatorOptions approximator;
  Preferences preferences = Preferences::kState;
  // Gaussian: in units of half the action's range.
  double initial_spread = 1;
  double min_spread = 0.05;
  // Gaussian: the mean's gradient is multiplied by the variance, so that it moves in spreads.
  bool natural_mean_steps = false;
  uint64_t seed = 0;
};

// An approximator, whose outputs are the parameters of a distribution. It learns in three moves:
// Visit a situation, add terms to the gradient by those parameters, and Step or Accumulate it.
//
// Const methods may run concurrently, each with its own Workspace, but not beside a change.
class Actor {
 public:
  // The distribution last evaluated. Reusing one avoids allocation.
  struct Workspace {
    Input input;
    Batch pair;
    Softmax softmax;
    Flags legal;
    Trace sum;
    std::vector<double> outputs;
    std::vector<double> gradient;
    std::vector<double> numbers;
  };

  virtual ~Actor() = default;

  const Approximator& function() const { return *function_; }
  Approximator& function() { return *function_; }
  // 0 if the actions are real.
  virtual int action_count() const = 0;
  virtual std::unique_ptr<Actor> Clone() const = 0;

  // With discrete actions, leaves the distribution in `work.softmax`.
  virtual void Evaluate(const Situation& situation, bool greedy, Workspace& work) const = 0;
  // After Evaluate: fills a row of `decisions`, which has `samples` only if the actions are real.
  virtual void Draw(bool greedy, Random& random, Workspace& work, Decisions& decisions,
                    int row) const = 0;
  // Sets the graph's actions to the greedy ones.
  virtual void Export(PolicyGraph& graph) const = 0;

  // Evaluates for learning and clears the gradient. Returns the entropy.
  virtual double Visit(const Situation& situation, Workspace& work) = 0;
  // Adds `weight` times the gradient of the log-probability of an action.
  virtual void AddScore(const Batch& actions, int row, double weight, Workspace& work) const = 0;
  virtual void AddEntropyGradient(double weight, Workspace& work) const = 0;

  // These carry the gradient back to the weights, as the approximator's methods of the same names.
  virtual void Step(double rate, Workspace& work) {
    function_->Step(work.input, work.gradient, rate);
  }
  virtual void Accumulate(double decay, Workspace& work, Trace& trace) {
    function_->Accumulate(work.input, work.gradient, decay, /*replace=*/false, trace);
  }

 protected:
  explicit Actor(std::unique_ptr<Approximator> function) : function_(std::move(function)) {}
  Actor(const Actor& other) : function_(other.function_->Clone()) {}

 private:
  std::unique_ptr<Approximator> function_;
};

// INVALID_ARGUMENT unless the action space is finite.
absl::StatusOr<std::unique_ptr<Actor>> MakeSoftmaxActor(const ActorOptions& options,
                                                        const Spaces& spaces);
// Every number of the action space must be real.
absl::StatusOr<std::unique_ptr<Actor>> MakeGaussianActor(const ActorOptions& options,
                                                         const Spaces& spaces);

}  // namespace rlserve
