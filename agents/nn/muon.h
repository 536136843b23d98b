// Gradient descent with orthogonalised steps.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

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

  int64_t steps() const;

  void Serialize(Archive& archive);
};

}  // namespace rlserve
