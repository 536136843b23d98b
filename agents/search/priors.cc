#include "agents/search/priors.h"

#include <algorithm>

namespace rlserve {
namespace {

// In (0, 1), so that it has a logarithm, as does minus that logarithm.
double OpenUniform(Random& random) {
  return (static_cast<double>(random.Next() >> 12) + 0.5) * 0x1p-52;
}

// The logarithm of a gamma draw, which for a small shape may be too near 0 to hold (Marsaglia and
// Tsang, 2000).
double DrawLogGamma(double shape, Random& random) {
  const double scale = shape + 2.0 / 3;
  while (true) {
    const double normal = random.Normal();
    const double cube = std::pow(1 + normal / std::sqrt(9 * scale), 3);
    if (cube <= 0) continue;
    if (std::log(OpenUniform(random)) < normal * normal / 2 + scale * (1 - cube + std::log(cube))) {
      return std::log(scale * cube) + std::log(OpenUniform(random)) / shape;
    }
  }
}

}  // namespace

void Softmax(std::span<float> numbers) {
  const float highest = std::ranges::max(numbers);
  float sum = 0;
  // The floor keeps every result a normal number.
  for (float& number : numbers) sum += number = std::exp(std::max(number - highest, -60.0F));
  for (float& number : numbers) number /= sum;
}

void DrawDirichlet(double concentration, Random& random, std::span<float> shares) {
  for (float& share : shares) share = static_cast<float>(DrawLogGamma(concentration, random));
  Softmax(shares);
}

double DrawGumbel(Random& random) { return -std::log(-std::log(OpenUniform(random))); }

}  // namespace rlserve
