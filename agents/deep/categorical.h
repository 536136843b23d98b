// Distributions over evenly spaced atoms (Bellemare et al., 2017). A position counts atoms from the
// first, and may lie between two.
#pragma once

#include <span>

namespace rlserve {

inline constexpr int kMaxAtoms = 256;

// Writes the softmax of `logits`, and returns the logarithm of the sum of their exponentials.
float SoftmaxOfAtoms(std::span<const float> logits, std::span<float> probabilities);

// The mean position of each of the distributions whose logits lie back to back.
void MeanPositions(std::span<const float> logits, std::span<float> means);

float EntropyOfAtoms(std::span<const float> probabilities);

struct Spread {
  double mean = 0;
  double variance = 0;
};
Spread SpreadOfPositions(std::span<const float> probabilities);

// Moves the probability of each atom i to the position first + stride * i, and shares it between
// the atoms on either side so that the mean is kept. What falls beyond an end goes to that end.
void Project(std::span<const float> probabilities, double first, double stride,
             std::span<float> projected);

}  // namespace rlserve
