// Exact answers for a finite MDP, by dynamic programming.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "envs/finite/mdp.h"

namespace rlserve {

class Team;

enum class PlanMethod : uint8_t {
  // Modified policy iteration that adapts its evaluation to the problem.
  kAutomatic,
  kValueIteration,
  kPolicyIteration,
  kModifiedPolicyIteration,
  // These two evaluate a given policy.
  kIterativeEvaluation,
  kDirectEvaluation,
};

struct PlanOptions {
  // The most entries of a policy that depends on time.
  static constexpr int64_t kMaxStepPolicy = int64_t{1} << 26;

  double discount = 0.99;
  PlanMethod method = PlanMethod::kAutomatic;
  // The number of steps after which nothing counts; 0 for no limit. With one, the method is
  // backward induction.
  int horizon = 0;
  // A policy to evaluate: for each choice of the MDP, a probability. Empty asks for the best.
  std::span<const double> policy = {};
  // The error bound to reach. By default 1e-9, less for small rewards, and up to a millionth of the
  // largest value if rounding allows no better.
  std::optional<double> tolerance = std::nullopt;
  // The sweeps of modified policy iteration between two improvements.
  int evaluation_sweeps = 20;
  bool state_distribution = false;

  // On reaching this, the answer so far is returned, with its bound.
  int64_t max_iterations = 10'000'000;
  // In visits to an entry of a table. Passing it is RESOURCE_EXHAUSTED.
  int64_t max_work = 200'000'000'000;
  // Polled about every millisecond of work.
  std::function<bool()> cancelled = nullptr;
  Team* team = nullptr;
};

struct Plan {
  // Per state. With a horizon, at the first step.
  std::vector<double> values;
  // Per choice of the MDP.
  std::vector<double> action_values;
  // Per state: an action, or -1 if it is terminal. Of a given policy, its likeliest action.
  std::vector<int32_t> policy;
  // [horizon, states], when the best policy for a horizon was asked for.
  std::vector<int32_t> step_policies;
  // The share of discounted time that the policy spends in each state, from the MDP's start.
  std::vector<double> state_distribution;

  // No value is further than this from the exact one, nor from what the policy really earns.
  // Nothing if no bound could be proven.
  std::optional<double> error_bound;
  // The bound is within the tolerance.
  bool converged = false;
  int64_t iterations = 0;
};

// INVALID_ARGUMENT for bad options, and at discount 1 if some value is infinite or undefined. The
// result is the same at any thread count, and memory is linear in the outcomes.
absl::StatusOr<Plan> Solve(const Mdp& mdp, const PlanOptions& options);

// The policy that takes each available action with equal probability.
std::vector<double> UniformPolicy(const Mdp& mdp);

}  // namespace rlserve
