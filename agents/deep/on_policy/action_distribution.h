// The distribution over actions that a network's outputs describe.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/status/statusor.h"
#include "agents/policy_gradient/gaussian.h"
#include "agents/policy_gradient/softmax.h"
#include "core/batch.h"
#include "core/random.h"

namespace rlserve {

// Each number of an action is drawn independently: from a softmax over its legal choices, or in a
// Box from a normal distribution, whose sample is clipped, and rounded if the Box holds integers.
//
// A network's outputs are the preferences for all choices, laid out like a mask, and then a mean
// for each amount. Means and spreads are in the units of the amount's axis. Immutable.
class ActionDistribution {
 public:
  static constexpr int kMaxOutputs = 1 << 16;
  // A mean counts as no further from 0 than this, which keeps samples within a float.
  static constexpr double kMaxMean = 1e15;

  // A number outside a Box.
  struct Choice {
    int number;  // Its place in an action.
    int output;  // The place of its first preference among the outputs, and of its first flag.
    int count;
    double first;
  };
  // A number in a Box.
  struct Amount {
    int number;
    int output;
    bool whole;
    ActionAxis axis;
  };

  // What sets one state's distribution. The numbers are finite.
  struct Parameters {
    std::span<const float> outputs;
    std::span<const float> log_spreads;  // One for each amount.
    std::span<const uint8_t> legal;      // A row of masks.
  };

  // A standard deviation, in the forms that every row needs.
  struct Spread {
    double log = 0;
    double value = 1;
    double inverse = 1;
  };

  // One thread's memory. Reusing it avoids allocation.
  struct Workspace {
    using Numbers = absl::InlinedVector<double, 8>;

    Numbers action;
    Numbers preferences;
    Softmax softmax;
    absl::InlinedVector<Spread, 8> spreads;
  };

  struct Likelihood {
    double log_probability = 0;  // For real numbers, of a density in the caller's units.
    double entropy = 0;          // For amounts, before clipping and rounding.
    // A real number that lies exactly on a bound is taken to have been clipped, with the sample
    // lost. What counts for it is the chance of all the samples beyond (Fujita and Maeda, 2018).
    bool clipped = false;
  };

  // Some rows of a rollout, and a network's outputs for just those.
  struct Examples {
    std::span<const float> outputs;
    std::span<const float> log_spreads;
    std::span<const int> rows;  // Of the two that follow.
    const Masks& masks;
    const Batch& samples;
  };

  // Of each of some examples. Reusing it avoids allocation.
  struct Likelihoods {
    std::vector<Likelihood> rows;
    // For each row, the derivatives of its log-probability and of its entropy: by the outputs, and
    // then by the log-spreads.
    std::vector<double> scores;
    std::vector<double> entropy_gradients;

    std::vector<double> samples;
    Workspace work;
  };

  // INVALID_ARGUMENT for a space with no numbers, and RESOURCE_EXHAUSTED past kMaxOutputs.
  static absl::StatusOr<ActionDistribution> Of(const Space& actions);

  const Space& space() const { return space_; }
  std::span<const Choice> choices() const { return choices_; }
  std::span<const Amount> amounts() const { return amounts_; }
  int outputs() const { return static_cast<int>(space_.mask_width() + amounts_.size()); }
  bool has_reals() const { return has_reals_; }

  // Writes a row of `actions`, and of `samples` if it `has_reals`. Returns the probability or the
  // density of the sample. The greedy action has the likeliest choices and the mean amounts.
  double Draw(const Parameters& parameters, bool greedy, Random& random, Workspace& work,
              Batch& actions, Batch& samples, int row) const;

  // The logarithm of the probability of each sample, and the gradients of that and of the entropy.
  void Differentiate(const Examples& examples, Likelihoods& likelihoods) const;

  // Appends the probability of each action, in the order of Enumeration. Only for a small finite
  // space.
  void ListProbabilities(const Parameters& parameters, bool greedy, Workspace& work,
                         std::vector<double>& probabilities) const;

  // The logarithm of a probability that Draw may have held within the range of a double.
  static double Representable(double log_probability);

 private:
  ActionDistribution() = default;

  static const Softmax& SoftmaxOf(const Choice& choice, const Parameters& parameters, bool greedy,
                                  Workspace& work);
  const Spread& SpreadOf(const Amount& amount, const Parameters& parameters, Workspace& work) const;

  Space space_;
  std::vector<Choice> choices_;
  std::vector<Amount> amounts_;
  bool has_reals_ = false;
};

}  // namespace rlserve
