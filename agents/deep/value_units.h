// Fitting a network's outputs to rewards of unknown size.
#pragma once

#include <cstdint>
#include <span>

#include "agents/replay/experience.h"

namespace rlserve {

// How a network's outputs, which are of about unit size, map to the units of the rewards. For a
// distribution, an output is a position among the atoms.
struct ValueUnits {
  static ValueUnits OfSupport(double low, double high, int atoms) {
    return {low, (high - low) / (atoms - 1)};
  }

  double ToValue(double output) const { return origin + unit * output; }
  double ToOutput(double value) const { return (value - origin) / unit; }
  bool operator==(const ValueUnits&) const = default;

  double origin = 0;
  double unit = 1;
};

// The running mean and variance of a network's targets.
class TargetMoments {
 public:
  // The new targets count for `share` of all. If they are the means of distributions, `variance` is
  // the mean of their variances.
  void Observe(std::span<const double> targets, double share, double variance = 0);

  // Their mean and deviation.
  ValueUnits Standard() const;

  void Serialize(Archive& archive);

 private:
  double mean_ = 0;
  double variance_ = 0;
  double largest_unit_ = 0;
};

// Watches the targets of each update from replay, and says which units suit them.
class TargetRange {
 public:
  // `targets` has a value for each row of `batch`. If they are the means of distributions,
  // `variance` is the mean of their variances.
  void Observe(const Experience& batch, std::span<const double> targets, double variance);

  // Whether any row has had a return other than 0. Until then, nothing gives the units a size.
  bool rewarded() const { return bounds_.width() > 0; }

  // For single values: the mean and deviation of the recent targets.
  ValueUnits Standard() const { return moments_.Standard(); }

  // For distributions: a support that holds the recent targets, with room to spare. It changes only
  // when they outgrow it or use little of it.
  ValueUnits Support(int atoms);

  void Serialize(Archive& archive);

 private:
  struct Interval {
    double width() const { return high - low; }
    void Include(double value);
    Interval Within(const Interval& bounds) const;
    void Serialize(Archive& archive);

    double low = 0;
    double high = 0;
  };

  int64_t batches_ = 0;
  TargetMoments moments_;
  // The extremes of the targets, which are slowly forgotten.
  Interval reach_;
  // No sequence of the rewards seen has a return outside these.
  Interval bounds_;
  Interval support_;
};

}  // namespace rlserve
