// One update of PPO, A2C or IMPALA.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "absl/functional/function_ref.h"
#include "agents/deep/on_policy/actor_critic.h"
#include "agents/deep/on_policy/minibatch_descent.h"
#include "agents/deep/on_policy/rollout_buffer.h"
#include "agents/deep/on_policy/sequence_descent.h"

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
    double max_importance_weight = 1;
    double max_trace_weight = 1;
    double anchor = 0;
    int sequence_steps = 32;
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
  // How the actor's epochs get their gradients, and what takes a step along with it.
  struct Minibatches {
    absl::FunctionRef<int()> deal;
    absl::FunctionRef<void(int minibatch, MinibatchDescent::Slopes)> differentiate;
    absl::FunctionRef<bool()> step_the_rest;
  };

  // Fills `likelihoods_` for these rows of the rollout, which the actor's pass is of.
  void Differentiate(const RolloutBuffer& rollout, const ActorCritic& model, const Pass& pass,
                     std::span<const int> rows);
  void WeighSteps(const RolloutBuffer& rollout, std::span<const float> states,
                  const ActorCritic& model);
  void SetTargets(RolloutBuffer& rollout, Statistics& statistics);
  void NormalizeValues(ActorCritic& model);
  // Adds the loss of a pass to `loss`, as a MinibatchDescent::Slopes.
  auto CriticSlopes(double& loss) const;
  // These return false if learning has diverged, and otherwise fill in their statistics.
  bool ImproveActor(const RolloutBuffer& rollout, const Rates& rates,
                    const Minibatches& minibatches, ActorCritic& model,
                    ActorStatistics& statistics);
  bool TrainActor(const RolloutBuffer& rollout, const Rates& rates, ActorCritic& model,
                  ActorStatistics& statistics);
  bool TrainCritic(const RolloutBuffer& rollout, const Rates& rates, ActorCritic& model,
                   double& loss);
  bool TrainWithMemory(const RolloutBuffer& rollout, const Rates& rates, ActorCritic& model,
                       Statistics& statistics);

  const Options options_;
  Team* const team_;
  MinibatchDescent actor_descent_;
  MinibatchDescent critic_descent_;
  std::optional<SequenceDescent> memory_descent_;
  TargetMoments target_moments_;
  int64_t rows_seen_ = 0;
  Statistics statistics_;

  std::vector<int> piece_rows_;
  ActionDistribution::Likelihoods likelihoods_;
  std::vector<double> end_values_;
  // By row of the rollout.
  std::vector<double> log_probabilities_;
  std::vector<Importance> importances_;
  std::vector<double> values_;
  std::vector<double> advantages_;
  std::vector<double> targets_;
};

}  // namespace rlserve
