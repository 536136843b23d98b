// Distributions over a position's legal moves.
#pragma once

#include <cmath>
#include <span>

#include "core/random.h"

namespace rlserve {

// The value, from -1 to 1, of a network's logit for the chance of winning.
inline float ValueOfLogit(float logit) { return std::tanh(logit / 2); }

// Turns finite logits into probabilities, none of which is 0.
void Softmax(std::span<float> numbers);

// Draws from the symmetric Dirichlet distribution.
void DrawDirichlet(double concentration, Random& random, std::span<float> shares);

double DrawGumbel(Random& random);

constexpr float MixNoise(float prior, float noise, float weight) {
  return (1 - weight) * prior + weight * noise;
}

}  // namespace rlserve
