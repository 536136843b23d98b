// The vector loops that only networks and optimisers use; floats.h has the public ones.
#pragma once

#include <cstddef>
#include <span>

namespace rlserve {

void ApplyTanh(std::span<float> values);

// Takes `gradient` back through the tanh that gave `outputs`.
void BackThroughTanh(std::span<const float> outputs, std::span<float> gradient);

// One step of a GRU for some rows. A row of `gates` and of `echoes` has `size` numbers each for
// reset, keep and candidate.
struct GruStep {
  size_t rows;
  size_t size;
  float* gates;         // What the inputs add to each.
  float* echoes;        // What the state adds.
  const float* before;  // The state.
};
// Writes the next state, which may be `before`, and leaves in `gates` their values.
void ApplyGates(const GruStep& step, float* after);
// After that: takes `gradient`, by the next state, to what reaches the last one directly. The two
// matrices change places: `echoes` gets the derivatives by what the inputs added, and `gates` those
// by what the state did.
void BackThroughGates(const GruStep& step, float* gradient);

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
