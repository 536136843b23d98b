// Action values computed by a network.
#pragma once

#include <span>
#include <vector>

#include "agents/deep/value_units.h"
#include "agents/nn/encoder.h"
#include "agents/nn/floats.h"
#include "agents/nn/network.h"

namespace rlserve {

// Everything that turns observations into action values. A plain value: the online network, the
// target network and the policy are copies of one, and assigning to a copy reuses its memory.
class QFunction {
 public:
  // The network's outputs are a head for each action, of `atoms` numbers each.
  struct Heads {
    int actions = 1;
    // One more head, the last, is the state's. Each action adds to it its own advantage over the
    // mean of all actions (Wang et al., 2016).
    bool dueling = false;
    // With 1, a head is a value. With more, it is the logits of a distribution of returns.
    int atoms = 1;
  };

  // Parameters start at 0.
  static absl::StatusOr<QFunction> Make(ObservationEncoder encoder, std::vector<int> hidden,
                                        const Heads& heads, Allowance allowance = {});

  // A small tanh network with the same encoder and actions. Parameters start at 0.
  QFunction Miniature() const;

  const Network& network() const { return network_; }
  const Heads& heads() const { return heads_; }
  bool categorical() const { return heads_.atoms > 1; }
  const ValueUnits& units() const { return units_; }
  std::span<float> parameters() { return parameters_; }
  std::span<const float> parameters() const { return parameters_; }
  void set_encoder(const ObservationEncoder& encoder) { encoder_.Imitate(encoder); }

  // Evaluates `rows` observations from `first_row` on.
  Pass Forward(const Batch& observations, int first_row, int rows, std::vector<float>& workspace,
               Team* team = nullptr) const;
  // An action's head, joined with the state's.
  std::span<float> Head(const Pass& pass, int row, int action) const {
    return pass.outputs.subspan(Offset(row, action), heads_.atoms);
  }
  // A row's action values, in `units()`. They last until Backward.
  std::span<float> Outputs(const Pass& pass, int row) const {
    return categorical() ? Means(pass, row) : pass.outputs.subspan(Offset(row, 0), heads_.actions);
  }
  // The Outputs of all rows, in an exported model.
  Symbol Export(const SymbolBatch& observations) const;
  // The gradient of the sum over rows of slopes * Head(row, action), with `atoms` slopes to a row.
  void Backward(const Pass& pass, std::span<const int> actions, std::span<const float> slopes,
                std::span<float> gradient) const;

  // Changes the last layer too, so that distributions stay about the same, and so that values keep
  // their distance from the origin (van Hasselt et al., 2016).
  void ChangeUnits(const ValueUnits& units);
  // Changes the units, and with them the values.
  void set_units(const ValueUnits& units) { units_ = units; }

  // Moves `share` of the way to the other's parameters, and takes on its encoder.
  void MoveToward(const QFunction& other, double share);

  void Serialize(Archive& archive);

 private:
  QFunction(ObservationEncoder encoder, Network network, const Heads& heads);

  size_t Offset(size_t row, size_t head) const {
    return (row * (heads_.actions + heads_.dueling) + head) * heads_.atoms;
  }
  std::span<float> Means(const Pass& pass, int row) const;
  void MoveAtoms(const ValueUnits& units);

  ObservationEncoder encoder_;
  Network network_;
  Heads heads_;
  Floats parameters_;
  ValueUnits units_;
};

}  // namespace rlserve
