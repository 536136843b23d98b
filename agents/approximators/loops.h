// The inner loops of linear functions. But for MakeBumps, they round as plain loops do, on any
// processor.
#pragma once

#include <span>

#include "agents/approximators/approximator.h"

namespace rlserve {

// outputs = initial + the sum of each feature times its row of `weights`, in the features' order.
void SumRows(std::span<const Input::Feature> features, const double* weights, double initial,
             std::span<double> outputs);

// sums += weight * numbers
void AddMultiple(double weight, std::span<const double> numbers, double* sums);

// Turns each value from a squared distance into a Gaussian bump, whose height is 1 at `nearest`.
void MakeBumps(double nearest, double squared_width, std::span<Input::Feature> features);

inline constexpr int kBlockPoints = 64;

// The squared distances from `point` to those of `block`, which is [dimensions, kBlockPoints].
void MeasureBlock(std::span<const double> point, const double* block,
                  std::span<double, kBlockPoints> distances);

}  // namespace rlserve
