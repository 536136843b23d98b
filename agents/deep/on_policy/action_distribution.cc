#include "agents/deep/on_policy/action_distribution.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "agents/greedy.h"
#include "core/status.h"

namespace rlserve {
namespace {

using Amount = ActionDistribution::Amount;

// A sample this many spreads out was not drawn from anything like the present policy.
constexpr double kMaxDeviation = 8;
// A bin narrower than this many spreads has its width times the density at its middle.
constexpr double kNarrowBin = 1e-4;
constexpr double kMaxExponent = 700;

// A log-probability, and its derivatives by the mean and by the log-spread.
struct Scored {
  double log_probability;
  double by_mean;
  double by_log_spread;
};

double StandardDensity(double deviation) { return std::exp(Gaussian().LogDensity(deviation)); }
double ChanceAbove(double deviation) { return std::erfc(deviation / std::numbers::sqrt2) / 2; }

// Of a sample between two deviations.
Scored ScoreInterval(double spread, double from, double to) {
  // The nearer tail keeps its precision.
  const double chance =
      from + to > 0 ? ChanceAbove(from) - ChanceAbove(to) : ChanceAbove(-to) - ChanceAbove(-from);
  const double at_from = StandardDensity(from) / chance;
  const double at_to = StandardDensity(to) / chance;
  return {std::log(chance), (at_from - at_to) / spread, from * at_from - to * at_to};
}

// A whole number stands for all the samples that round to it, and a bound for all beyond it.
Scored Score(const Amount& amount, const Gaussian& gaussian, double action) {
  constexpr double kBeyond = 100;  // No sample is this many spreads out.
  const ActionAxis& axis = amount.axis;
  const double spread = gaussian.spread();
  const double deviation =
      std::clamp(gaussian.Deviation(axis.InUnits(action)), -kMaxDeviation, kMaxDeviation);
  const double bin = amount.whole ? 1 / (axis.unit * spread) : 0;
  if (action == axis.low || action == axis.high || bin >= kNarrowBin) {
    const double from = std::min(gaussian.Deviation(axis.InUnits(action)) - bin / 2, kMaxDeviation);
    const double to = std::max(from + bin, -kMaxDeviation);
    return ScoreInterval(spread, action == axis.low ? -kBeyond : std::min(from, to - bin),
                         action == axis.high ? kBeyond : to);
  }
  return {gaussian.LogDensityAt(deviation) - axis.log_unit, gaussian.MeanScore(deviation),
          Gaussian::LogSpreadScore(deviation)};
}

double Clip(const Amount& amount, double sample) {
  return std::clamp(amount.whole ? std::nearbyint(sample) : sample, amount.axis.low,
                    amount.axis.high);
}

}  // namespace

absl::StatusOr<ActionDistribution> ActionDistribution::Of(const Space& actions) {
  if (actions.size() == 0) return Invalid("a policy needs actions with at least one number");
  int64_t outputs = actions.mask_width();
  for (const Space::Leaf& leaf : actions.leaves()) {
    if (leaf.kind == Space::Kind::kBox) outputs += leaf.size;
  }
  if (outputs > kMaxOutputs) {
    return TooLarge("the actions ", actions.ToString(), " need ", outputs,
                    " outputs, one for each choice and each number of a Box, but a policy has at ",
                    "most ", kMaxOutputs);
  }
  ActionDistribution distribution;
  distribution.space_ = actions;
  int flags = 0;
  for (const Space::Leaf& leaf : actions.leaves()) {
    for (int number = leaf.offset; number < leaf.offset + leaf.size; ++number) {
      const double low = actions.low()[number];
      const double high = actions.high()[number];
      if (leaf.kind == Space::Kind::kBox) {
        distribution.amounts_.push_back(
            {number, distribution.outputs(), !IsReal(leaf.dtype), ActionAxis::Between(low, high)});
        distribution.has_reals_ |= IsReal(leaf.dtype);
      } else {
        distribution.choices_.push_back({number, flags, static_cast<int>(high - low) + 1, low});
        flags += distribution.choices_.back().count;
      }
    }
  }
  return distribution;
}

double ActionDistribution::Representable(double log_probability) {
  return std::clamp(log_probability, -kMaxExponent, kMaxExponent);
}

const Softmax& ActionDistribution::SoftmaxOf(const Choice& choice, const Parameters& parameters,
                                             bool greedy, Workspace& work) {
  const auto preferences = parameters.outputs.subspan(choice.output, choice.count);
  const auto legal = parameters.legal.empty()
                         ? parameters.legal
                         : parameters.legal.subspan(choice.output, choice.count);
  work.preferences.assign(preferences.begin(), preferences.end());
  greedy ? work.softmax.SetGreedy(work.preferences, legal)
         : work.softmax.Set(work.preferences, legal);
  return work.softmax;
}

Gaussian ActionDistribution::GaussianOf(const Amount& amount, const Parameters& parameters) const {
  return {std::clamp<double>(parameters.outputs[amount.output], -kMaxMean, kMaxMean),
          parameters.log_spreads[&amount - amounts_.data()]};
}

void ActionDistribution::Read(const Batch& samples, int row, Workspace& work) const {
  work.action.resize(space_.size());
  samples.Read(row, work.action);
}

double ActionDistribution::Draw(const Parameters& parameters, bool greedy, Random& random,
                                Workspace& work, Batch& actions, Batch& samples, int row) const {
  work.action.resize(space_.size());
  double log_probability = 0;
  for (const Choice& choice : choices_) {
    const auto shares = SoftmaxOf(choice, parameters, greedy, work).probabilities();
    const int drawn = SampleAction(shares, random);
    work.action[choice.number] = choice.first + drawn;
    log_probability += std::log(shares[drawn]);
  }
  for (const Amount& amount : amounts_) {
    const Gaussian gaussian = GaussianOf(amount, parameters);
    const double noise = greedy ? 0 : gaussian.spread() * random.Normal();
    double& sample = work.action[amount.number];
    sample = amount.axis.FromUnits(gaussian.mean + noise);
    if (amount.whole) sample = Clip(amount, sample);
    if (!greedy) log_probability += Score(amount, gaussian, sample).log_probability;
  }
  if (has_reals_) {
    samples.Write(row, work.action);
    for (const Amount& amount : amounts_) {
      work.action[amount.number] = Clip(amount, work.action[amount.number]);
    }
  }
  actions.Write(row, work.action);
  return std::exp(Representable(log_probability));
}

bool ActionDistribution::LooksClipped(const Batch& samples, int row, Workspace& work) const {
  if (!has_reals_) return false;
  Read(samples, row, work);
  return std::ranges::any_of(amounts_, [&](const Amount& amount) {
    const double sample = work.action[amount.number];
    return !amount.whole && (sample == amount.axis.low || sample == amount.axis.high);
  });
}

ActionDistribution::Likelihood ActionDistribution::Differentiate(const Parameters& parameters,
                                                                 const Batch& samples, int row,
                                                                 Workspace& work) const {
  Read(samples, row, work);
  work.score.assign(outputs() + amounts_.size(), 0);
  work.entropy_gradient.assign(work.score.size(), 0);
  Likelihood likelihood;
  for (const Choice& choice : choices_) {
    const Softmax& softmax = SoftmaxOf(choice, parameters, /*greedy=*/false, work);
    const auto taken = static_cast<int>(work.action[choice.number] - choice.first);
    const auto part = [&](Workspace::Numbers& all) {
      return std::span(all).subspan(choice.output, choice.count);
    };
    likelihood.log_probability += softmax.LogProbability(taken);
    likelihood.entropy += softmax.entropy();
    softmax.AddLogProbabilityGradient(taken, 1, part(work.score));
    softmax.AddEntropyGradient(1, part(work.entropy_gradient));
  }
  for (const Amount& amount : amounts_) {
    const Gaussian gaussian = GaussianOf(amount, parameters);
    const Scored scored = Score(amount, gaussian, work.action[amount.number]);
    likelihood.log_probability += scored.log_probability;
    likelihood.entropy += gaussian.entropy() + amount.axis.log_unit;
    work.score[amount.output] = scored.by_mean;
    work.score[amount.output + amounts_.size()] = scored.by_log_spread;
    work.entropy_gradient[amount.output + amounts_.size()] = 1;
  }
  return likelihood;
}

void ActionDistribution::ListProbabilities(const Parameters& parameters, bool greedy,
                                           Workspace& work,
                                           std::vector<double>& probabilities) const {
  std::vector<std::vector<double>> factors(space_.size());
  for (const Choice& choice : choices_) {
    const auto shares = SoftmaxOf(choice, parameters, greedy, work).probabilities();
    factors[choice.number].assign(shares.begin(), shares.end());
  }
  for (const Amount& amount : amounts_) {
    const Gaussian gaussian = GaussianOf(amount, parameters);
    const double best = Clip(amount, amount.axis.FromUnits(gaussian.mean));
    for (int64_t step = 0; step <= amount.axis.high - amount.axis.low; ++step) {
      const double action = amount.axis.low + static_cast<double>(step);
      factors[amount.number].push_back(
          greedy ? action == best : std::exp(Score(amount, gaussian, action).log_probability));
    }
  }
  std::vector<double> joint = {1};
  for (const std::vector<double>& factor : factors) {
    for (const double before : std::exchange(joint, {})) {
      for (const double share : factor) joint.push_back(before * share);
    }
  }
  probabilities.insert(probabilities.end(), joint.begin(), joint.end());
}

}  // namespace rlserve
