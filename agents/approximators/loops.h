// The inner loops of linear functions. They round as plain loops do, on any processor.
#pragma once

#include <span>

#include "agents/approximators/approximator.h"

namespace rlserve {

// outputs = initial + the sum of each feature times its row of `weights`, in the features' order.
void SumRows(std::span<const Input::Feature> features, const double* weights, double initial,
             std::span<double> outputs);

inline constexpr int kBlockPoints = 64;

// The squared distances from `point` to those of `block`, which is [dimensions, kBlockPoints].
void MeasureBlock(std::span<const double> point, const double* block,
                  std::span<double, kBlockPoints> distances);

}  // namespace rlserve
