// The normal distribution of one real action, and the gradients that policy methods follow.
#pragma once

#include <algorithm>
#include <cmath>

namespace rlserve {

struct Gaussian {
  static constexpr double kHalfLogTwoPi = 0.9189385332046727;

  double spread() const { return std::exp(log_spread); }
  // How many spreads a sample lies above the mean.
  double Deviation(double sample) const { return (sample - mean) / spread(); }

  double LogDensity(double sample) const { return LogDensityAt(Deviation(sample)); }
  double LogDensityAt(double deviation) const {
    return -0.5 * deviation * deviation - log_spread - kHalfLogTwoPi;
  }
  // Its derivative by `log_spread` is 1.
  double entropy() const { return log_spread + kHalfLogTwoPi + 0.5; }

  // The derivatives of the log-density by `mean` and by `log_spread`, at a given deviation.
  double MeanScore(double deviation) const { return deviation / spread(); }
  static double LogSpreadScore(double deviation) { return deviation * deviation - 1; }

  double mean = 0;
  double log_spread = 0;
};

// One number of a Box action, and the units in which its bounds are -1 and 1.
struct ActionAxis {
  static ActionAxis Between(double low, double high) {
    constexpr double kWidestBounds = 1e12;  // Wider ones stand for none.
    const double width = high - low;
    if (width > 0 && width < kWidestBounds) return {low, high, low + width / 2, width / 2};
    return {low, high, std::clamp(0.0, low, high), 1};
  }

  double InUnits(double action) const { return (action - center) / unit; }
  double FromUnits(double units) const { return center + unit * units; }

  double low;
  double high;
  double center;
  double unit;
  double log_unit = std::log(unit);
};

}  // namespace rlserve
