// What the classic control environments share.
#pragma once

#include <cmath>
#include <initializer_list>
#include <utility>
#include <vector>

#include "core/status.h"
#include "envs/dynamics.h"

namespace rlserve {

// Gymnasium's reset options `low` and `high`, between which a start is drawn.
struct StartRange {
  double low;
  double high;

  absl::Status Read(const StartOptions& options) {
    RETURN_IF_ERROR(ReadStartOptions(options, {{"low", &low}, {"high", &high}}));
    if (low > high) return Invalid("the reset option low is ", low, ", above high at ", high);
    return absl::OkStatus();
  }
  double Draw(Random& random) const { return random.Uniform(low, high); }
};

// A float32 Box from -high to high.
inline Space SymmetricBox(std::initializer_list<float> high) {
  std::vector<double> low;
  for (const float bound : high) low.push_back(-bound);
  return Space::Box(std::move(low), {high.begin(), high.end()});
}

// Writes one row of a float32 Box.
template <class... Numbers>
void Show(Observations& observations, int row, Numbers... numbers) {
  float* next = &observations.values.leaf<float>()[row * sizeof...(numbers)];
  ((*next++ = static_cast<float>(numbers)), ...);
}

// False for NaN.
template <class... Numbers>
bool AllWithin(double bound, Numbers... numbers) {
  return ((std::abs(numbers) <= bound) && ...);
}

}  // namespace rlserve
