#include "agents/deep/noise.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "core/archive.h"

namespace rlserve {
namespace {

// sign(x) * sqrt(|x|) at 256 evenly spaced quantiles of the normal distribution. A byte picks one,
// whereas exact normal draws would cost as much as the rest of a small network's update.
std::array<float, 256> RootsOfNormals() {
  std::array<float, 256> roots{};
  for (int i = 0; i < roots.size(); ++i) {
    double x = 0;
    for (double step = 2; step > 1e-12; step /= 2) {
      const double below = std::erfc(-x / std::numbers::sqrt2) / 2;
      x += below * roots.size() < i + 0.5 ? step : -step;
    }
    roots[i] = static_cast<float>(std::copysign(std::sqrt(std::abs(x)), x));
  }
  return roots;
}

}  // namespace

Noise::Noise(const Network& network, double scale, const Optimizer::Options& optimizer)
    : layers_(network.layers().begin(), network.layers().end()),
      deviations_(network.parameter_count()),
      optimizer_(optimizer, network.parameter_count()),
      gradient_(network.parameter_count()) {
  for (const Network::Layer& layer : layers_) {
    std::fill(deviations_.begin() + layer.weights,
              deviations_.begin() + layer.biases + layer.outputs,
              static_cast<float>(scale / std::sqrt(layer.inputs)));
    draws_.resize(draws_.size() + layer.inputs + layer.outputs);
  }
}

template <class Visit>
void Noise::ForEachDraw(Visit visit) const {
  const float* next = draws_.data();
  for (const Network::Layer layer : layers_) {
    const std::span inputs(next, layer.inputs);
    const std::span outputs(next + layer.inputs, layer.outputs);
    next += layer.inputs + layer.outputs;
    const std::span columns = layer.transposed ? inputs : outputs;
    size_t index = layer.weights;
    for (const float row : layer.transposed ? outputs : inputs) {
      for (const float column : columns) visit(index++, row * column);
    }
    for (size_t i = 0; i < outputs.size(); ++i) visit(layer.biases + i, outputs[i]);
  }
}

void Noise::Perturb(Random& random, std::span<float> parameters) {
  static const std::array<float, 256> kRoots = RootsOfNormals();
  uint64_t bytes = 0;
  for (size_t i = 0; i < draws_.size(); ++i, bytes >>= 8) {
    if (i % sizeof bytes == 0) bytes = random.Next();
    draws_[i] = kRoots[bytes & 0xff];
  }
  ForEachDraw([&](size_t i, float draw) { parameters[i] += deviations_[i] * draw; });
}

bool Noise::Learn(std::span<const float> gradient, double learning_rate) {
  ForEachDraw([&](size_t i, float draw) { gradient_[i] = gradient[i] * draw; });
  return optimizer_.Step(deviations_, gradient_, learning_rate);
}

void Noise::Serialize(Archive& archive) { archive(std::span(deviations_), optimizer_); }

}  // namespace rlserve
