// How far a learner is from the exact answer.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "agents/learner.h"
#include "envs/env.h"
#include "envs/finite/mdp.h"

namespace rlserve {

// Compares policies with the exact answer of a finite environment. Not thread-safe.
class Grader {
 public:
  // Does no work: the optimum is solved on first use, and kept.
  Grader(std::shared_ptr<const FiniteModel> model, const EnvSpec& spec, double discount,
         const LearnerTraits& traits);

  // Those of the following that exist and can be had with bounded work:
  //
  //   exact_return             The greedy policy's expected undiscounted return within the time
  //                            limit, or within 1,000 steps if there is none.
  //   exploring_return         The same for the exploring policy, if the values are on-policy.
  //   greedy_value             Its expected discounted return from the start, with no time limit.
  //   optimal_value            The same for the best policy.
  //   optimality_gap           optimal_value - greedy_value.
  //   value_error_max          The largest error of a state's value, among reachable states.
  //   value_error_mean_square  The squared errors, weighted by the time spent in each state.
  //
  // The true values are the optimal ones, or those of the given or the exploring policy if the
  // traits say so.
  std::map<std::string, double> Grade(const Policy& policy);

 private:
  // What a policy says about every state.
  struct Survey {
    std::vector<double> probabilities;  // Per choice.
    std::vector<double> values;         // Per state; empty if it has none.
  };

  std::optional<Survey> Ask(const Policy& policy, bool greedy) const;
  // Empty if the optimal values cannot be had.
  const std::vector<double>& Optimum();

  std::shared_ptr<const FiniteModel> model_;
  int horizon_;
  double discount_;
  LearnerTraits traits_;

  std::optional<std::vector<double>> optimum_;
  Flags reachable_;  // The states that some policy could visit while it learns.
};

}  // namespace rlserve
