#include "agents/td/value_options.h"

#include <cmath>

namespace rlserve {

Schedule DefaultLearningRate(Estimand estimand, const ValueOptions& options,
                             const Space& observations, double lookahead) {
  const Approximator::Kind kind = options.approximator.kind;
  const double horizon = 1 / std::max(1 - options.discount, 0.01);
  const bool improves = estimand != Estimand::kMean && estimand != Estimand::kPrediction;
  const bool bootstraps = estimand != Estimand::kMean && estimand != Estimand::kChangingReturns;
  if (kind == Approximator::Kind::kTable) {
    if (!bootstraps) return {.start = 1, .power = 1, .visits = improves ? 4.0 : 1.0};
    // At a rate of h / n, a bootstrapped error fades as n ^ -(h * (1 - discount)).
    if (estimand != Estimand::kNoisyValues) {
      return {.start = 1, .power = 1, .visits = std::max(horizon / lookahead, 1.0)};
    }
    // Seldom tried actions must keep up, and any lookahead must forget old policies' returns.
    const double visits = std::max(5 / lookahead, 2.0) * horizon;
    return {.start = 0.5, .power = 1, .visits = std::clamp(visits, 10.0, 100.0)};
  }
  if (kind == Approximator::Kind::kNetwork) return {.start = 1e-3, .power = 1, .visits = 1e5};
  const double start = (bootstraps ? 0.5 : 0.1) / std::sqrt(lookahead);
  double visits = improves ? 2e5 : 1e4;
  if (estimand == Estimand::kPrediction) {
    // Few weights settle early, and from then on a step only adds noise. A memory has none yet.
    const auto function = MakeApproximator(options.approximator, observations, {}, /*seed=*/0);
    const auto weights = static_cast<double>(function.ok() ? (*function)->parameters() : 0);
    if (weights > 0) visits = std::clamp(30 * weights * horizon, 1e3, visits);
  }
  return {.start = start, .power = 1, .visits = visits};
}

}  // namespace rlserve
