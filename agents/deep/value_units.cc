#include "agents/deep/value_units.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/archive.h"

namespace rlserve {
namespace {

// The targets' mean and variance are those of about this many of the latest updates. Their extremes
// last longer, since a rare reward is rarely drawn.
constexpr double kMomentsMemory = 300;
constexpr double kReachMemory = 5000;

// Targets that all but agree must not shrink the unit until rounding errors, or old errors in the
// last layer, look huge. So it stays above these shares of the mean and of the largest unit so far.
constexpr double kMinShareOfMean = 1e-9;
constexpr double kMinShareOfLargest = 1e-3;
constexpr double kMinUnit = 1e-100;

// A support holds this many deviations on either side of the mean.
constexpr double kSupportDeviations = 3;
// A new one has this share of the needed width to spare at each end.
constexpr double kSpareShare = 0.25;
// The first one has room for the first batch's returns to repeat, up to this many times.
constexpr double kFirstHorizon = 100;
// A support is replaced when less than this share of it is needed.
constexpr double kLeastNeededShare = 0.33;

}  // namespace

void TargetMoments::Observe(std::span<const double> targets, double share, double variance) {
  const auto count = static_cast<double>(targets.size());
  mean_ += share * (std::reduce(targets.begin(), targets.end()) / count - mean_);
  double squares = 0;
  for (const double target : targets) squares += (target - mean_) * (target - mean_);
  variance_ += share * (squares / count + variance - variance_);
  largest_unit_ = std::max(largest_unit_, Standard().unit);
}

ValueUnits TargetMoments::Standard() const {
  return {mean_, std::max({std::sqrt(variance_), kMinShareOfMean * std::abs(mean_),
                           kMinShareOfLargest * largest_unit_, kMinUnit})};
}

void TargetMoments::Serialize(Archive& archive) { archive(mean_, variance_, largest_unit_); }

void TargetRange::Interval::Include(double value) {
  // In this order, a value that is not a number changes nothing.
  low = std::min(low, value);
  high = std::max(high, value);
}

TargetRange::Interval TargetRange::Interval::Within(const Interval& bounds) const {
  return {std::clamp(low, bounds.low, bounds.high), std::clamp(high, bounds.low, bounds.high)};
}

void TargetRange::Observe(const Experience& batch, std::span<const double> targets,
                          double variance) {
  moments_.Observe(targets, 1 / std::min(static_cast<double>(++batches_), kMomentsMemory),
                   variance);
  const double mean = Standard().origin;
  reach_.low += (mean - reach_.low) / kReachMemory;
  reach_.high += (mean - reach_.high) / kReachMemory;
  const bool was_rewarded = rewarded();
  double typical_return = 0;
  for (int row = 0; row < batch.rows(); ++row) {
    reach_.Include(targets[row]);
    // The return if the row repeated for ever. Without discounting it is infinite, or 0 / 0.
    bounds_.Include(batch.returns[row] / (1 - batch.discounts[row]));
    typical_return +=
        batch.returns[row] / std::max(1 - batch.discounts[row], 1 / kFirstHorizon) / batch.rows();
  }
  // Targets take many backups to get there, and a support that crept after them would train the
  // network on one narrow spike after another, from which it is slow to recover.
  if (!was_rewarded) reach_.Include(typical_return);
}

ValueUnits TargetRange::Support(int atoms) {
  const auto [mean, deviation] = Standard();
  Interval needed = reach_;
  needed.Include(mean - kSupportDeviations * deviation);
  needed.Include(mean + kSupportDeviations * deviation);
  needed = needed.Within(bounds_);
  if (needed.low < support_.low || needed.high > support_.high ||
      needed.width() < kLeastNeededShare * support_.width()) {
    const double spare = kSpareShare * needed.width();
    support_ = Interval{needed.low - spare, needed.high + spare}.Within(bounds_);
  }
  ValueUnits units = ValueUnits::OfSupport(support_.low, support_.high, atoms);
  units.unit = std::max({units.unit, kMinShareOfMean * std::abs(units.origin), kMinUnit});
  return units;
}

void TargetRange::Interval::Serialize(Archive& archive) { archive(low, high); }

void TargetRange::Serialize(Archive& archive) {
  archive(batches_, moments_, reach_, bounds_, support_);
  archive.Require(batches_ >= 0 && bounds_.low <= bounds_.high, "the range of the targets");
}

}  // namespace rlserve
