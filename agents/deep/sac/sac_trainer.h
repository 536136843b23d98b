// One update of soft actor-critic.
#pragma once

#include <vector>

#include "absl/functional/function_ref.h"
#include "agents/deep/sac/sac_model.h"
#include "agents/deep/sac/squashed_gaussian.h"
#include "agents/nn/optimizer.h"
#include "agents/replay/experience.h"

namespace rlserve {

class Team;

// Fits twin critics to the lesser of their older copies' values, moves the actor up the lesser of
// their own, and steers the temperature, all on one batch (Haarnoja et al., 2018).
class SacTrainer {
 public:
  // sac_settings.proto explains these.
  struct Options {
    bool normalize_values;
    double temperature;
    double target_rate;
    Optimizer::Options optimizer;
    Team* team = nullptr;
  };
  // Those that follow a schedule.
  struct Rates {
    double learning_rate;
    double temperature_learning_rate;
    double target_entropy;
  };
  // Means over the latest batch. The losses are in the critics' units.
  struct Statistics {
    double critic_loss = 0;  // Half the squared error, summed over the twins.
    double actor_loss = 0;
    double entropy = 0;  // For each control.
  };

  // Draws the first parameters of `model` and of a second critic.
  SacTrainer(const Options& options, SacModel model, Random& random);

  const SacModel& model() const { return model_; }
  const Critic& critic(int twin) const { return twin == 0 ? model_.critic : second_critic_; }
  void set_encoder(const ObservationEncoder& encoder) { model_.encoder.Imitate(encoder); }

  // Allocates only the first time. False if a loss or a gradient is not finite.
  [[nodiscard]] bool Update(const Experience& batch, const Rates& rates, Random& random);

  int64_t updates() const { return updates_; }
  const Statistics& statistics() const { return statistics_; }
  // What a nat is worth, in the units of the rewards.
  double temperature() const;
  // Whether where a step leads has been seen to matter less than what it pays.
  bool aimless() const { return aimless_; }

  void Serialize(Archive& archive);

 private:
  // What goes with each critic. The two share nothing that changes, so they can run side by side.
  struct alignas(kCacheLineBytes) Twin {
    Critic target;
    Optimizer optimizer;
    Floats gradient;
    Floats input_gradient;
    std::vector<float> workspace;
    Pass pass;
    double loss = 0;
  };

  // An action that the actor draws for each of some observations.
  struct alignas(kCacheLineBytes) Proposals {
    std::vector<float> workspace;
    Pass pass;
    std::vector<float> noise;
    std::vector<SquashedDraw> draws;
    std::vector<double> log_densities;
    Floats critic_inputs;
  };

  Critic& online(int twin) { return twin == 0 ? model_.critic : second_critic_; }
  // Calls work(0) and work(1), on two threads if the batch is large enough.
  void SideBySide(int rows, absl::FunctionRef<void(int)> work) const;
  static void Evaluate(const Critic& critic, Floats& inputs, Twin& twin);

  bool Calibrate(const Experience& batch);
  void Propose(const Batch& observations, Proposals& proposals) const;
  void ShowTakenActions(const Experience& batch);
  void ComputeTargets(const Experience& batch);
  void FollowTargets(const Experience& batch);
  void Fit(Critic& critic, double learning_rate, Twin& twin);
  bool UpdateCritics(double learning_rate);
  bool UpdateActor(double learning_rate);
  bool UpdateTemperature(const Rates& rates);

  Options options_;
  SacModel model_;
  Critic second_critic_;
  std::vector<Twin> twins_;
  Optimizer actor_optimizer_;
  Optimizer temperature_optimizer_;
  TargetRange range_;
  // What the first temperature is relative to, in the units of the rewards; 0 until that is known.
  double temperature_unit_;
  // The logarithm of the temperature's ratio to the first.
  float log_warming_ = 0;
  int64_t updates_ = 0;
  bool aimless_ = false;
  Statistics statistics_;

  Proposals present_;
  Proposals next_;
  Floats taken_inputs_;
  std::vector<double> next_values_;
  std::vector<double> targets_;
  std::vector<double> action_;
  Floats actor_gradient_;
};

}  // namespace rlserve
