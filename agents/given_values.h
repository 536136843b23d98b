// Checks of the numbers that Learner::SetValues is given.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <span>

#include "core/status.h"

namespace rlserve {

// `numbers` is empty, or has `width` for each of `rows` observations.
inline absl::Status CheckGivenCount(absl::string_view name, std::span<const double> numbers,
                                    int64_t rows, int64_t width) {
  if (numbers.empty() || std::ssize(numbers) == rows * width) return absl::OkStatus();
  return Invalid(name, " has ", numbers.size(), " numbers, but needs ", width, " for each of ",
                 rows, " observations");
}

// The same, and each row is a distribution.
inline absl::Status CheckGivenProbabilities(std::span<const double> numbers, int64_t rows,
                                            int64_t width) {
  // Enough for many shares that were once float32.
  constexpr double kTolerance = 1e-4;
  RETURN_IF_ERROR(CheckGivenCount("probabilities", numbers, rows, width));
  for (int64_t row = 0; row < std::ssize(numbers) / width; ++row) {
    const std::span<const double> shares = numbers.subspan(row * width, width);
    if (std::ranges::min(shares) < 0 ||
        std::abs(std::accumulate(shares.begin(), shares.end(), 0.0) - 1) > kTolerance) {
      return Invalid("probabilities[", row, "] must be at least 0 and sum to 1");
    }
  }
  return absl::OkStatus();
}

}  // namespace rlserve
