// REINFORCE and actor-critic methods (Sutton and Barto, chapter 13): a length of return, times a
// distribution over actions, times an approximator.
#pragma once

#include <memory>

#include "agents/learner.h"
#include "agents/policy_gradient/actor.h"
#include "agents/schedule.h"

namespace rlserve {

// v1::PolicyGradientSettings as a plain value, with nothing left unset; its comments apply.
struct PolicyGradientOptions {
  double discount = 1;
  Schedule learning_rate;
  Schedule critic_learning_rate;
  ActorOptions actor;
  ApproximatorOptions critic;
  // The steps that a lane collects before it learns: `n_step` or `max_episode_steps`.
  int window = 1;
  double lambda = 0;
  bool whole_episodes = false;
  bool baseline = true;
  bool running_baseline = false;
  bool all_actions = false;
  // 0 unless it maximises the average reward.
  double average_reward_rate = 0;
  bool discount_gradient = false;
  bool normalize = true;
  Schedule entropy_bonus;
};

absl::StatusOr<std::unique_ptr<Learner>> MakePolicyGradientLearner(
    const PolicyGradientOptions& options, const Spaces& spaces);

}  // namespace rlserve
