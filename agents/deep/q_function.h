// Action values computed by a network.
#pragma once

#include <span>
#include <vector>

#include "agents/nn/encoder.h"
#include "agents/nn/floats.h"
#include "agents/nn/network.h"

namespace rlserve {

// How a network's outputs, which are of about unit size, map to the units of the rewards.
struct ValueUnits {
  double ToValue(double output) const { return origin + unit * output; }
  double ToOutput(double value) const { return (value - origin) / unit; }

  double origin = 0;
  double unit = 1;
};

// Everything that turns observations into action values. A plain value: the online network, the
// target network and the policy are copies of one, and assigning to a copy reuses its memory.
class QFunction {
 public:
  // With `dueling`, the network has one more output, the last: the state's value, to which each
  // action adds its advantage over the mean (Wang et al., 2016). Parameters start at 0.
  static absl::StatusOr<QFunction> Make(ObservationEncoder encoder, std::vector<int> hidden,
                                        int actions, bool dueling);

  // A small tanh network with the same encoder and actions. Parameters start at 0.
  QFunction Miniature() const;

  const Network& network() const { return network_; }
  const ValueUnits& units() const { return units_; }
  std::span<float> parameters() { return parameters_; }
  std::span<const float> parameters() const { return parameters_; }
  void set_encoder(const ObservationEncoder& encoder) { encoder_.Imitate(encoder); }

  // Evaluates `rows` observations from `first_row` on.
  Pass Forward(const Batch& observations, int first_row, int rows,
               std::vector<float>& workspace) const;
  // A row's action values, in `units()`.
  std::span<float> Outputs(const Pass& pass, int row) const {
    return pass.outputs.subspan(static_cast<size_t>(row) * network_.outputs(), actions_);
  }
  // The gradient of the sum over rows of slope * Outputs(row)[action].
  void Backward(const Pass& pass, std::span<const int> actions, std::span<const float> slopes,
                std::span<float> gradient) const;

  // Rescales the last layer too, so that the values stay the same (van Hasselt et al., 2016).
  void ChangeUnit(double unit);
  // Changes the units, and with them the values.
  void set_units(const ValueUnits& units) { units_ = units; }

  // Moves `share` of the way to the other's parameters, and takes on its encoder.
  void MoveToward(const QFunction& other, double share);

  void Serialize(Archive& archive);

 private:
  QFunction(ObservationEncoder encoder, Network network, int actions);

  bool dueling() const { return network_.outputs() > actions_; }

  ObservationEncoder encoder_;
  Network network_;
  int actions_;
  Floats parameters_;
  ValueUnits units_;
};

}  // namespace rlserve
