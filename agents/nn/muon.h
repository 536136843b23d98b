// Gradient descent with orthogonalised steps.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "agents/nn/floats.h"
#include "agents/nn/optimizer.h"
#include "agents/nn/residual.h"

namespace rlserve {

class Archive;

// Muon (Jordan et al., 2024) for the hidden matrices, and Adam for the other parameters. A matrix's
// step is scaled to the usual size of Adam's (Liu et al., 2025), so one learning rate serves both.
class Muon {
 public:
  Muon(std::vector<ResidualNetwork::Matrix> matrices, int parameter_count);

  // Moves `parameters` against `gradient`, and shrinks the matrices by learning_rate *
  // weight_decay, without allocating. Returns false, having changed nothing, if the gradient is not
  // finite.
  [[nodiscard]] bool Step(std::span<float> parameters, std::span<const float> gradient,
                          double learning_rate, double weight_decay);

  int64_t steps() const { return adam_.steps(); }

  void Serialize(Archive& archive);

 private:
  // Leaves in `step_` the matrix in `direction_`, with its singular values brought near 1.
  void Orthogonalize(int rows, int columns);

  std::vector<ResidualNetwork::Matrix> matrices_;
  std::vector<int> others_;  // The parameters that are in no matrix.
  Optimizer adam_;
  Floats momenta_;  // Of the matrices, back to back.

  Floats other_parameters_;
  Floats other_gradient_;
  Floats direction_;
  Floats step_;
  Floats squares_;
};

}  // namespace rlserve
