#include "agents/approximators/unit_scale.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "agents/export/policy_graph.h"
#include "core/archive.h"
#include "core/status.h"

namespace rlserve {
namespace {

constexpr int kMaxNumbers = 256;
constexpr int kMaxLabelChoices = 32;
constexpr int kMaxCategories = 256;
// Wider bounds stand for none.
constexpr double kWidestBounds = 1e9;
// Bounds are given up when they span this many deviations, and taken back at half as many.
constexpr double kLooseBounds = 64;
// The observations needed to fit a scale at all, to overrule bounds, and to settle.
constexpr int64_t kFirstFit = 8;
constexpr int64_t kDoubtBounds = 1024;
constexpr int64_t kSettled = 16384;
constexpr double kBelowOne = 1 - 1e-9;
// A fitted number is squashed in units of this many deviations, and at most this many of them.
constexpr double kSquashUnit = 2.5;
constexpr double kFarthest = 1e4;

}  // namespace

absl::StatusOr<UnitScale> UnitScale::Make(const Space& space, const ApproximatorOptions& options) {
  if (space.size() > kMaxNumbers) {
    return TooLarge("features take up to ", kMaxNumbers, " numbers, but ", space.ToString(),
                    " has ", space.size(), "; use a network");
  }
  const bool given = !options.low.empty() || !options.high.empty();
  if (given && (options.low.size() != space.size() || options.high.size() != space.size())) {
    return Invalid("an approximator's low and high need ", space.size(),
                   " entries each, one for each number of ", space.ToString());
  }
  const bool has_box = std::ranges::any_of(
      space.leaves(), [](const Space::Leaf& leaf) { return leaf.kind == Space::Kind::kBox; });
  UnitScale scale;
  for (const Space::Leaf& leaf : space.leaves()) {
    const bool box = leaf.kind == Space::Kind::kBox;
    // An integer stands in the middle of a unit of its own.
    const double margin = IsReal(leaf.dtype) ? 0 : 0.5;
    for (int number = leaf.offset; number < leaf.offset + leaf.size; ++number) {
      Axis axis = {number, space.low()[number] - margin, space.high()[number] + margin};
      const double width = axis.high - axis.low;
      if (has_box && !box && width >= 1 && width <= kMaxLabelChoices &&
          scale.categories_ * width <= kMaxCategories) {
        scale.labels_.push_back({number, space.low()[number], static_cast<int>(width)});
        scale.categories_ *= static_cast<int>(width);
        continue;
      }
      if (given) {
        axis.low = options.low[number];
        axis.high = options.high[number];
        if (axis.low >= axis.high) {
          return Invalid("an approximator's low[", number, "] must be below its high[", number,
                         "]");
        }
      } else {
        axis.fitted = !(width > 0 && width < kWidestBounds);
        axis.adapts = box || axis.fitted;
      }
      scale.axes_.push_back(axis);
    }
  }
  if (scale.axes_.empty())
    return Invalid("features need a number, and ", space.ToString(), " has none");
  return scale;
}

double UnitScale::Axis::Place(double value) const {
  if (!fitted) return std::clamp((value - low) / (high - low), 0.0, kBelowOne);
  // Nearly linear within two deviations, and its tails keep some resolution far beyond.
  const double z = std::clamp((value - center) / (kSquashUnit * spread), -kFarthest, kFarthest);
  return std::min(0.5 + 0.5 * z / std::sqrt(1 + z * z), kBelowOne);
}

bool UnitScale::Axis::Refit(int64_t observed) {
  const double deviation = moments.deviation();
  if (!adapts || !(deviation > 0)) return false;
  const double width = high - low;
  if (fitted) {
    const double drift = std::max(deviation, std::abs(moments.mean() - center)) / spread;
    const bool stale = observed > kSettled ? drift > 4 : drift > 1.5 || deviation < spread / 1.5;
    if (!stale) return false;
    fitted = !(width > 0 && width < kLooseBounds / 2 * deviation);
  } else {
    if (observed < kDoubtBounds || observed > kSettled || width <= kLooseBounds * deviation) {
      return false;
    }
    fitted = true;
  }
  center = moments.mean();
  spread = deviation;
  return true;
}

void UnitScale::Observe(const Batch& observations, int row, std::vector<double>& scratch) {
  scratch.resize(observations.space().size());
  observations.Read(row, scratch);
  for (Axis& axis : axes_) {
    if (axis.adapts) axis.moments.Add(scratch[axis.number]);
  }
  if (++observed_ < kFirstFit || !std::has_single_bit(static_cast<uint64_t>(observed_))) return;
  for (Axis& axis : axes_) refits_ += axis.Refit(observed_);
}

int UnitScale::Place(const Batch& observations, int row, std::vector<double>& point) const {
  point.resize(observations.space().size());
  observations.Read(row, point);
  int category = 0;
  for (const Label& label : labels_) {
    category = category * label.count + static_cast<int>(point[label.number] - label.first);
  }
  for (size_t i = 0; i < axes_.size(); ++i) point[i] = axes_[i].Place(point[axes_[i].number]);
  point.resize(axes_.size());
  return category;
}

Symbol UnitScale::ExportPoints(const SymbolBatch& observations) const {
  std::vector<int64_t> numbers;
  std::vector<double> fitted;
  std::vector<double> origins;
  std::vector<double> units;
  for (const Axis& axis : axes_) {
    numbers.push_back(axis.number);
    fitted.push_back(axis.fitted);
    origins.push_back(axis.fitted ? axis.center : axis.low);
    units.push_back(axis.fitted ? kSquashUnit * axis.spread : axis.high - axis.low);
  }
  const Symbol scaled = (observations.Numbers().Columns(numbers) - origins) / units;
  const Symbol z = scaled.Clamp(-kFarthest, kFarthest);
  const Symbol squashed = z * 0.5 / (z * z + 1).Apply("Sqrt") + 0.5;
  const Symbol is_fitted = observations.graph().Constant(fitted, {dimensions()}, DType::kBool);
  return Where(is_fitted, squashed, scaled).Clamp(0, kBelowOne);
}

Symbol UnitScale::ExportCategories(const SymbolBatch& observations) const {
  Symbol category = observations.Zeros(1, DType::kInt64);
  for (const Label& label : labels_) {
    const Symbol choice = observations.Numbers().Columns(label.number, 1) - label.first;
    category = category * label.count + choice.Cast(DType::kInt64);
  }
  return category;
}

void UnitScale::Axis::Serialize(Archive& archive) {
  archive(fitted, center, spread, moments);
  archive.Require(std::isfinite(center) && std::isfinite(spread) && spread > 0 &&
                      (fitted || (high > low && std::isfinite(high - low))),
                  "the scale of an observation");
}

void UnitScale::Serialize(Archive& archive) { archive(std::span(axes_), observed_, refits_); }

}  // namespace rlserve
