#include "agents/td/value_options.h"

#include <cmath>

namespace rlserve {

Schedule DefaultLearningRate(Estimand estimand, Approximator::Kind kind, double discount,
                             double lookahead) {
  const bool improves = estimand == Estimand::kControl || estimand == Estimand::kChangingReturns;
  const bool bootstraps = estimand == Estimand::kControl || estimand == Estimand::kPrediction;
  if (kind == Approximator::Kind::kTable) {
    const double horizon = 1 / std::max(1 - discount, 0.01);
    const double visits = bootstraps ? std::max(horizon / lookahead, 1.0) : improves ? 4 : 1;
    return {.start = 1, .power = 1, .visits = visits};
  }
  if (kind == Approximator::Kind::kNetwork) return {.start = 1e-3, .power = 1, .visits = 1e5};
  const double start = (bootstraps ? 0.5 : 0.1) / std::sqrt(lookahead);
  return {.start = start, .power = 1, .visits = improves ? 2e5 : 1e4};
}

}  // namespace rlserve
