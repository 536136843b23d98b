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
using Spread = ActionDistribution::Spread;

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

double MeanOf(const Amount& amount, const ActionDistribution::Parameters& parameters) {
  constexpr double kMaxMean = ActionDistribution::kMaxMean;
  return std::clamp<double>(parameters.outputs[amount.output], -kMaxMean, kMaxMean);
}

bool OnBound(const Amount& amount, double action) {
  return action == amount.axis.low || action == amount.axis.high;
}

// A whole number stands for all the samples that round to it, and a bound for all beyond it.
inline Scored Score(const Amount& amount, double mean, const Spread& spread, double action) {
  constexpr double kBeyond = 100;  // No sample is this many spreads out.
  const ActionAxis& axis = amount.axis;
  const double deviation = (axis.InUnits(action) - mean) * spread.inverse;
  const double bin = amount.whole ? spread.inverse / axis.unit : 0;
  if (OnBound(amount, action) || bin >= kNarrowBin) {
    const double from = std::clamp(deviation - bin / 2, -kMaxDeviation - bin, kMaxDeviation);
    return ScoreInterval(spread.value, action == axis.low ? -kBeyond : from,
                         action == axis.high ? kBeyond : from + bin);
  }
  const double held = std::clamp(deviation, -kMaxDeviation, kMaxDeviation);
  return {Gaussian{mean, spread.log}.LogDensityAt(held) - axis.log_unit, held * spread.inverse,
          Gaussian::LogSpreadScore(held)};
}

// InlinedVector::resize is a call even when there is nothing to do.
template <class Vector>
void Fit(Vector& vector, size_t size) {
  if (vector.size() != size) vector.resize(size);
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

const Spread& ActionDistribution::SpreadOf(const Amount& amount, const Parameters& parameters,
                                           Workspace& work) const {
  Fit(work.spreads, amounts_.size());
  const size_t index = &amount - amounts_.data();
  const double log = parameters.log_spreads[index];
  if (work.spreads[index].log != log) work.spreads[index] = {log, std::exp(log), std::exp(-log)};
  return work.spreads[index];
}

double ActionDistribution::Draw(const Parameters& parameters, bool greedy, Random& random,
                                Workspace& work, Batch& actions, Batch& samples, int row) const {
  Fit(work.action, space_.size());
  double log_probability = 0;
  for (const Choice& choice : choices_) {
    const auto shares = SoftmaxOf(choice, parameters, greedy, work).probabilities();
    const int drawn = SampleAction(shares, random);
    work.action[choice.number] = choice.first + drawn;
    log_probability += std::log(shares[drawn]);
  }
  for (const Amount& amount : amounts_) {
    const double mean = MeanOf(amount, parameters);
    const Spread& spread = SpreadOf(amount, parameters, work);
    const double noise = greedy ? 0 : spread.value * random.Normal();
    double& sample = work.action[amount.number];
    sample = amount.axis.FromUnits(mean + noise);
    if (amount.whole) sample = Clip(amount, sample);
    if (!greedy) log_probability += Score(amount, mean, spread, sample).log_probability;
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

// It takes one number of the action at a time, so that the rows' divisions overlap.
void ActionDistribution::Differentiate(const Examples& examples, Likelihoods& likelihoods) const {
  const size_t rows = examples.rows.size(), size = space_.size(), count = outputs();
  const size_t width = count + amounts_.size();
  likelihoods.rows.assign(rows, {});
  likelihoods.scores.assign(rows * width, 0);
  likelihoods.entropy_gradients.assign(rows * width, 0);
  likelihoods.samples.resize(rows * size);
  const std::span<double> samples = likelihoods.samples, scores = likelihoods.scores;
  const std::span<double> entropy_gradients = likelihoods.entropy_gradients;
  for (size_t i = 0; i < rows; ++i) {
    examples.samples.Read(examples.rows[i], samples.subspan(i * size, size));
  }
  const auto parameters = [&](size_t i) -> Parameters {
    return {examples.outputs.subspan(i * count, count), examples.log_spreads,
            examples.masks.row(examples.rows[i])};
  };
  for (const Choice& choice : choices_) {
    for (size_t i = 0; i < rows; ++i) {
      const Softmax& softmax = SoftmaxOf(choice, parameters(i), /*greedy=*/false, likelihoods.work);
      const auto taken = static_cast<int>(samples[i * size + choice.number] - choice.first);
      const size_t first = i * width + choice.output;
      likelihoods.rows[i].log_probability += softmax.LogProbability(taken);
      likelihoods.rows[i].entropy += softmax.entropy();
      softmax.AddLogProbabilityGradient(taken, 1, scores.subspan(first, choice.count));
      softmax.AddEntropyGradient(1, entropy_gradients.subspan(first, choice.count));
    }
  }
  for (const Amount& amount : amounts_) {
    const Spread spread = SpreadOf(amount, {.log_spreads = examples.log_spreads}, likelihoods.work);
    const double entropy = Gaussian{.log_spread = spread.log}.entropy() + amount.axis.log_unit;
    for (size_t i = 0; i < rows; ++i) {
      const double sample = samples[i * size + amount.number];
      const Scored scored = Score(amount, MeanOf(amount, parameters(i)), spread, sample);
      Likelihood& likelihood = likelihoods.rows[i];
      likelihood.log_probability += scored.log_probability;
      likelihood.entropy += entropy;
      likelihood.clipped |= !amount.whole && OnBound(amount, sample);
      const size_t mean = i * width + amount.output, log_spread = mean + amounts_.size();
      scores[mean] = scored.by_mean;
      scores[log_spread] = scored.by_log_spread;
      entropy_gradients[log_spread] = 1;
    }
  }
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
    const double mean = MeanOf(amount, parameters);
    const Spread& spread = SpreadOf(amount, parameters, work);
    const double best = Clip(amount, amount.axis.FromUnits(mean));
    for (int64_t step = 0; step <= amount.axis.high - amount.axis.low; ++step) {
      const double action = amount.axis.low + static_cast<double>(step);
      factors[amount.number].push_back(
          greedy ? action == best : std::exp(Score(amount, mean, spread, action).log_probability));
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
