// The networks of soft actor-critic.
#pragma once

#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "agents/deep/value_units.h"
#include "agents/nn/encoder.h"
#include "agents/nn/floats.h"
#include "agents/nn/network.h"
#include "agents/policy_gradient/gaussian.h"

namespace rlserve {

// The value of an action. Its inputs are an encoded observation, and then the action from -1 to 1.
struct Critic {
  // Rescales the last layer too, so that the values stay the same (van Hasselt et al., 2016).
  void ChangeUnit(double unit);
  void MoveToward(const Critic& other, double share);
  void Serialize(Archive& archive);

  Network network;
  Floats parameters;
  ValueUnits units;
};

// Everything that turns observations into actions and values. A plain value: the policy is a copy
// of the learner's, and assigning to a copy reuses its memory.
struct SacModel {
  // A number of the action whose bounds differ. Any other number always equals its bounds.
  struct Control {
    int number;
    ActionAxis axis;
  };

  // Parameters start at 0. INVALID_ARGUMENT unless all of `actions` is bounded real numbers.
  static absl::StatusOr<SacModel> Make(ObservationEncoder encoder, const Space& actions,
                                       const std::vector<int>& hidden, Allowance allowance = {});

  // Runs the actor on `rows` observations from `first_row` on. A row of outputs is a mean for each
  // control and then the logarithm of each one's spread. The greedy action is the tanh of the mean.
  // If it is `exploring` and there is a scout, that runs instead.
  Pass Forward(const Batch& observations, int first_row, int rows, std::vector<float>& workspace,
               bool exploring = false) const;

  void DrawScout(Random& random);

  // Copies the encoded observations of the actor's pass to where a critic's inputs have them.
  void ShowToCritic(const Pass& pass, std::span<float> inputs) const;
  // The rest of a row of a critic's inputs, or of their gradient.
  std::span<float> ActionOf(std::span<float> inputs, size_t row) const {
    return inputs.subspan(row * critic.network.inputs() + actor.inputs(), controls.size());
  }

  // Moves `share` of the way to the other's parameters, and takes on its encoder. The scout stays.
  void MoveToward(const SacModel& other, double share);
  void Serialize(Archive& archive);

  ObservationEncoder encoder;
  std::vector<Control> controls;
  Network actor;
  Floats actor_parameters;
  // The first of the twins. It serves only to report values.
  Critic critic;
  // A linear actor with random weights. Noise that is drawn anew at each step dithers on the spot,
  // but a scout acts alike in like states, so it travels.
  Network scout;
  Floats scout_parameters;  // Empty while there is none.
};

}  // namespace rlserve
