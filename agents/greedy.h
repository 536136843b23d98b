// Greedy and epsilon-greedy choice among action values. `legal` has a flag per action, at least one
// of them set, or is empty if all are legal.
#pragma once

#include <cstdint>
#include <limits>
#include <span>

#include "core/random.h"

namespace rlserve {

inline bool IsLegal(std::span<const uint8_t> legal, size_t action) {
  return legal.empty() || legal[action] != 0;
}

// An action's value, or minus infinity if it is illegal. Masks and values are hard to predict, so
// this and the loops over it are written to compile without branches.
template <class Value>
Value LegalValue(Value value, uint8_t legal) {
  static constexpr Value kPenalties[] = {-std::numeric_limits<Value>::infinity(), 0};
  return value + kPenalties[legal];
}

template <class Value>
Value BestValue(std::span<const Value> values, std::span<const uint8_t> legal) {
  Value best = -std::numeric_limits<Value>::infinity();
  for (size_t action = 0; action < values.size(); ++action) {
    const Value value = legal.empty() ? values[action] : LegalValue(values[action], legal[action]);
    best = value > best ? value : best;
  }
  return best;
}

// The epsilon-greedy distribution over one row of action values: epsilon is shared among the legal
// actions, and the rest among the best of them. It views its arguments.
template <class Value>
class EpsilonGreedy {
 public:
  EpsilonGreedy(std::span<const Value> values, std::span<const uint8_t> legal, double epsilon = 0)
      : values_(values), legal_(legal), epsilon_(epsilon), best_value_(BestValue(values, legal)) {
    for (size_t action = 0; action < values.size(); ++action) {
      legal_count_ += Legal(action);
      best_count_ += Best(action);
      first_best_ += best_count_ == 0;
    }
  }

  Value best_value() const { return best_value_; }
  int first_best() const { return first_best_; }

  double Probability(int action) const {
    return Legal(action) * epsilon_ / legal_count_ + Best(action) * (1 - epsilon_) / best_count_;
  }

  // The expected value of an action drawn from it.
  double MeanValue() const {
    double sum = 0;
    for (size_t action = 0; action < values_.size(); ++action)
      sum += Legal(action) * values_[action];
    return best_value_ + epsilon_ * (sum / legal_count_ - best_value_);
  }

  int Sample(Random& random) const {
    const bool explore = epsilon_ > 0 && random.Uniform() < epsilon_;
    if (!explore && best_count_ == 1) return first_best_;
    const int skip = static_cast<int>(random.Below(explore ? legal_count_ : best_count_));
    int passed = 0;
    int chosen = 0;
    for (size_t action = 0; action < values_.size(); ++action) {
      passed += explore ? Legal(action) : Best(action);
      chosen += passed <= skip;
    }
    return chosen;
  }

 private:
  // These are 0 or 1.
  int Legal(size_t action) const { return legal_.empty() ? 1 : legal_[action]; }
  // Phrased so that some legal action is best even among NaNs.
  int Best(size_t action) const { return Legal(action) & !(values_[action] < best_value_); }

  std::span<const Value> values_;
  std::span<const uint8_t> legal_;
  double epsilon_;
  Value best_value_;
  int first_best_ = 0;
  int legal_count_ = 0;
  int best_count_ = 0;
};

// Rounding may leave the draw past the last share, so the result is the last that is not zero.
inline int SampleAction(std::span<const double> shares, Random& random) {
  double left = random.Uniform();
  int drawn = 0;
  for (int action = 0; action < shares.size() && left >= 0; ++action) {
    if (shares[action] > 0) drawn = action;
    left -= shares[action];
  }
  return drawn;
}

// The value that a one-step method moves toward. A time limit is not an end: it still bootstraps.
constexpr double OneStepTarget(double reward, double discount, bool terminated, double next_value) {
  return terminated ? reward : reward + discount * next_value;
}

}  // namespace rlserve
