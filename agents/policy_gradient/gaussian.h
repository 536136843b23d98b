// The normal distribution of one real action, and the gradients that policy methods follow.
#pragma once

#include <cmath>

namespace rlserve {

struct Gaussian {
  static constexpr double kHalfLogTwoPi = 0.9189385332046727;

  double spread() const { return std::exp(log_spread); }
  // How many spreads a sample lies above the mean.
  double Deviation(double sample) const { return (sample - mean) / spread(); }

  double LogDensity(double sample) const {
    const double deviation = Deviation(sample);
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

}  // namespace rlserve
