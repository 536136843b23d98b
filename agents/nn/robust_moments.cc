#include "agents/nn/robust_moments.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/archive.h"

namespace rlserve {
namespace {

// A value is wild this many deviations from the mean.
constexpr double kWildDeviations = 50;
// Wild values are no longer rare when they are more than one in this many.
constexpr int64_t kRarity = 16;
constexpr int64_t kMinWildCount = 4;

}  // namespace

// The pairwise update of Chan, Golub and LeVeque.
void RobustMoments::Moments::Merge(const Moments& other) {
  const double share = static_cast<double>(other.count) / static_cast<double>(count + other.count);
  const double gap = other.mean - mean;
  squared_deviations += other.squared_deviations + gap * gap * share * static_cast<double>(count);
  mean += gap * share;
  count += other.count;
}

void RobustMoments::Add(double value) {
  constexpr double kLargest = std::numeric_limits<float>::max();
  value = std::clamp(value, -kLargest, kLargest);
  const size_t index = count();
  if (index < first_.size()) {
    first_[index] = value;
    usual_.Merge({1, value});
    if (index + 1 == first_.size()) Restart();
    return;
  }
  const double gap = value - usual_.mean;
  const bool wild = usual_.squared_deviations > 0 &&
                    gap * gap * static_cast<double>(usual_.count) >
                        kWildDeviations * kWildDeviations * usual_.squared_deviations;
  (wild ? wild_ : usual_).Merge({1, value});
  if (wild_.count >= kMinWildCount && wild_.count * kRarity > count()) {
    usual_.Merge(wild_);
    wild_ = {};
  }
}

// Judges the first values by their median and by the spread of all but the furthest few.
void RobustMoments::Restart() {
  std::sort(first_.begin(), first_.end());
  const double median = first_[first_.size() / 2];
  const double spread = first_[first_.size() - kMinWildCount] - first_[kMinWildCount - 1];
  usual_ = {};
  for (const double value : first_) {
    const bool wild = spread > 0 && std::abs(value - median) > kWildDeviations * spread;
    (wild ? wild_ : usual_).Merge({1, value});
  }
}

double RobustMoments::deviation() const {
  if (usual_.count == 0) return 0;
  return std::sqrt(usual_.squared_deviations / static_cast<double>(usual_.count));
}

void RobustMoments::Serialize(Archive& archive) {
  for (Moments* moments : {&usual_, &wild_}) {
    archive(moments->count, moments->mean, moments->squared_deviations);
    archive.Require(moments->count >= 0 && moments->count < int64_t{1} << 56 &&
                        std::isfinite(moments->mean) && moments->squared_deviations >= 0,
                    "a running mean");
  }
  if (count() < first_.size()) archive(first_);
}

}  // namespace rlserve
