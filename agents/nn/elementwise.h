// The vector loops that only networks and optimisers use; floats.h has the public ones.
#pragma once

#include <span>

namespace rlserve {

void ApplyTanh(std::span<float> values);

// Takes `gradient` back through the tanh that gave `outputs`.
void BackThroughTanh(std::span<const float> outputs, std::span<float> gradient);

// One step of Adam, or of RMSProp if `means` is empty, with the bias corrections folded in.
struct AdaptiveStep {
  float gradient_scale;
  float mean_decay;
  float square_decay;
  float rate;
  float epsilon;
  std::span<float> means;
  std::span<float> squares;
};
void Descend(const AdaptiveStep& step, std::span<float> parameters,
             std::span<const float> gradient);

}  // namespace rlserve
