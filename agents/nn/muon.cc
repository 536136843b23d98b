#include "agents/nn/muon.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <utility>

#include "agents/nn/matrix.h"
#include "core/archive.h"

namespace rlserve {
namespace {

constexpr float kMomentum = 0.95F;
constexpr int kIterations = 5;
// An iteration takes a singular value s to s * (kLinear + kCubic * s^2 + kQuintic * s^4).
constexpr float kLinear = 3.4445F;
constexpr float kCubic = -4.7750F;
constexpr float kQuintic = 2.0315F;
// The usual root mean square of Adam's step, over its learning rate.
constexpr double kAdamStep = 0.2;

std::vector<int> OthersThan(std::span<const ResidualNetwork::Matrix> matrices, int count) {
  std::vector<bool> taken(count);
  for (const auto& matrix : matrices) {
    std::fill_n(taken.begin() + matrix.offset, matrix.rows * matrix.columns, true);
  }
  std::vector<int> others;
  for (int i = 0; i < count; ++i) {
    if (!taken[i]) others.push_back(i);
  }
  return others;
}

Product ProductOf(const float* left, const float* right, int rows, int depth, int columns,
                  float* result) {
  return {.rows = rows,
          .columns = columns,
          .depth = depth,
          .left = left,
          .left_row_stride = depth,
          .left_depth_stride = 1,
          .right = right,
          .result = result};
}

}  // namespace

Muon::Muon(std::vector<ResidualNetwork::Matrix> matrices, int parameter_count)
    : matrices_(std::move(matrices)),
      others_(OthersThan(matrices_, parameter_count)),
      adam_({.square_decay = 0.99}, static_cast<int>(others_.size())),
      momenta_(parameter_count - others_.size()),
      other_parameters_(others_.size()),
      other_gradient_(others_.size()) {
  size_t largest = 0, side = 0;
  for (const auto& matrix : matrices_) {
    largest = std::max<size_t>(largest, static_cast<size_t>(matrix.rows) * matrix.columns);
    side = std::max<size_t>(side, std::min(matrix.rows, matrix.columns));
  }
  direction_.resize(largest);
  step_.resize(largest);
  squares_.resize(4 * side * side);
}

bool Muon::Step(std::span<float> parameters, std::span<const float> gradient, double learning_rate,
                double weight_decay) {
  if (!std::isfinite(Dot(gradient, gradient))) return false;
  for (size_t i = 0; i < others_.size(); ++i) {
    other_parameters_[i] = parameters[others_[i]];
    other_gradient_[i] = gradient[others_[i]];
  }
  if (!adam_.Step(other_parameters_, other_gradient_, learning_rate)) return false;
  for (size_t i = 0; i < others_.size(); ++i) parameters[others_[i]] = other_parameters_[i];

  float* next_momentum = momenta_.data();
  for (const auto& [offset, rows, columns] : matrices_) {
    const size_t size = static_cast<size_t>(rows) * columns;
    const std::span momentum(std::exchange(next_momentum, next_momentum + size), size);
    const std::span direction(direction_.data(), size);
    const auto slope = gradient.subspan(offset, size);
    Blend(kMomentum, momentum, 1 - kMomentum, slope);
    std::ranges::copy(momentum, direction.begin());
    Blend(kMomentum, direction, 1 - kMomentum, slope);  // Nesterov's look ahead.
    // No singular value may exceed 1.
    Blend(1 / (std::sqrt(Dot(direction, direction)) + 1e-7F), direction, 0, direction);
    Orthogonalize(rows, columns);
    Blend(static_cast<float>(1 - learning_rate * weight_decay), parameters.subspan(offset, size),
          static_cast<float>(-learning_rate * kAdamStep * std::sqrt(std::max(rows, columns))),
          std::span(step_).first(size));
  }
  return true;
}

// Newton and Schulz's iteration multiplies X by a polynomial in its Gram matrix. These factors are
// small and commute, so they are collected first, and X is multiplied only once.
void Muon::Orthogonalize(int rows, int columns) {
  const bool tall = rows >= columns;
  const int side = std::min(rows, columns);
  const size_t size = static_cast<size_t>(side) * side;
  const auto square = [&](size_t index) { return std::span(squares_).subspan(index * size, size); };
  auto gram = square(0), factor = square(1), factors = square(2), spare = square(3);
  const auto multiply = [&](std::span<float> left, std::span<float> right, std::span<float> to) {
    Multiply(ProductOf(left.data(), right.data(), side, side, side, to.data()));
  };

  const float* const matrix = direction_.data();
  Product first = ProductOf(matrix, matrix, side, std::max(rows, columns), side, gram.data());
  if (tall) {
    first.left_row_stride = 1;
    first.left_depth_stride = side;
  } else {
    first.right_transposed = true;
  }
  Multiply(first);
  for (int iteration = 0; iteration < kIterations; ++iteration) {
    if (iteration > 0) {
      multiply(factor, gram, spare);
      multiply(spare, factor, gram);
    }
    multiply(gram, gram, factor);
    Blend(kQuintic, factor, kCubic, gram);
    for (size_t i = 0; i < size; i += side + 1) factor[i] += kLinear;
    if (iteration > 0) {
      multiply(factors, factor, spare);
      std::swap(factors, spare);
    } else {
      std::ranges::copy(factor, factors.begin());
    }
  }
  Multiply(tall ? ProductOf(matrix, factors.data(), rows, side, columns, step_.data())
                : ProductOf(factors.data(), matrix, rows, side, columns, step_.data()));
}

void Muon::Serialize(Archive& archive) { archive(adam_, std::span(momenta_)); }

}  // namespace rlserve
