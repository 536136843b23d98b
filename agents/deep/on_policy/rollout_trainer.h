// One update of PPO or A2C.
#pragma once

#include <optional>
#include <vector>

#include "agents/deep/on_policy/actor_critic.h"
#include "agents/deep/on_policy/minibatch_descent.h"
#include "agents/deep/on_policy/rollout_buffer.h"

namespace rlserve {

class Team;

// Improves an actor and its critic from a rollout.
//
// Some of its actions were chosen before the last update, by an older policy. So as in Hilton et
// al. (2022), the policy to stay close to is the one that the update starts from, and a step is
// weighted by how much less likely that makes its action than the policy that chose it.
class RolloutTrainer {
 public:
  // on_policy_settings.proto explains these.
  struct Options {
    double discount;
    double lambda;
    int epochs;
    int batch_size;
    bool clipped;
    double max_divergence;
    bool normalize_advantages;
    bool normalize_values;
    double min_spread;
    double max_spread;
    Optimizer::Options optimizer;
  };
  // Those that follow a schedule.
  struct Rates {
    double learning_rate;
    double critic_learning_rate;
    double clip_range;
    double entropy_bonus;
  };
  // Means over the minibatches of the last update.
  struct ActorStatistics {
    double loss = 0;  // With the entropy bonus.
    double entropy = 0;
    double divergence = 0;
    double clipped_share = 0;
  };
  struct Statistics {
    ActorStatistics actor;
    double value_loss = 0;
    double explained_variance = 0;
    double importance_weight = 1;
  };

  RolloutTrainer(const Options& options, const ActorCritic& model, const Space& observations,
                 uint64_t seed, Team* team);

  // Returns false if learning has diverged. Then `model` is spoiled, but the statistics are not.
  [[nodiscard]] bool Update(RolloutBuffer& rollout, const Rates& rates, ActorCritic& model);

  int64_t gradient_steps() const { return critic_descent_.steps(); }
  const Statistics& statistics() const { return statistics_; }

  void Serialize(Archive& archive);

 private:
  void WeighSteps(const RolloutBuffer& rollout, const ActorCritic& model);
  void SetTargets(RolloutBuffer& rollout, Statistics& statistics);
  void NormalizeValues(ActorCritic& model);
  // These return nothing if learning has diverged.
  std::optional<ActorStatistics> TrainActor(const RolloutBuffer& rollout, const Rates& rates,
                                            ActorCritic& model);
  std::optional<double> TrainCritic(const RolloutBuffer& rollout, const Rates& rates,
                                    ActorCritic& model);

  const Options options_;
  Team* const team_;
  MinibatchDescent actor_descent_;
  MinibatchDescent critic_descent_;
  TargetMoments target_moments_;
  int64_t rows_seen_ = 0;
  Statistics statistics_;

  ActionDistribution::Workspace work_;
  std::vector<double> end_values_;
  // By row of the rollout.
  std::vector<double> log_probabilities_;
  std::vector<double> importance_weights_;
  std::vector<double> values_;
  std::vector<double> advantages_;
  std::vector<double> targets_;
};

}  // namespace rlserve
