// Demand that cannot all be met.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

namespace rlserve {

// The distribution of min(X, cap), where X is Poisson with this mean: `cap + 1` probabilities.
inline std::vector<double> CappedPoisson(double mean, int cap) {
  std::vector<double> probabilities;
  double probability = std::exp(-mean);
  double tail = 1;
  for (int count = 0; count < cap; ++count) {
    probabilities.push_back(probability);
    tail -= probability;
    probability *= mean / (count + 1);
  }
  probabilities.push_back(std::max(tail, 0.0));
  return probabilities;
}

}  // namespace rlserve
