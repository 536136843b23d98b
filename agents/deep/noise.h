// Noisy layers (Fortunato et al., 2018).
#pragma once

#include <span>
#include <vector>

#include "agents/nn/floats.h"
#include "agents/nn/network.h"
#include "agents/nn/optimizer.h"

namespace rlserve {

// Factorised noise on the parameters of a network's dense layers: a weight moves by its own learned
// deviation, times a draw for its input, times a draw for its output. The network's parameters are
// the means, so whatever is to be free of noise just uses those.
class Noise {
 public:
  // Deviations start at scale / sqrt(the layer's inputs).
  Noise(const Network& network, double scale, const Optimizer::Options& optimizer);

  // Adds a new draw of the noise to `parameters`.
  void Perturb(Random& random, std::span<float> parameters);

  // Takes a step on the deviations, given the gradient at the parameters that were last perturbed.
  // False as for Optimizer::Step.
  [[nodiscard]] bool Learn(std::span<const float> gradient, double learning_rate);

  void Serialize(Archive& archive);

 private:
  // Calls visit(index of a parameter, its draw) for each.
  template <class Visit>
  void ForEachDraw(Visit visit) const;

  std::vector<Network::Layer> layers_;
  Floats deviations_;  // Laid out like the parameters.
  Optimizer optimizer_;
  // For each layer, those of its inputs and then those of its outputs.
  std::vector<float> draws_;
  Floats gradient_;
};

}  // namespace rlserve
