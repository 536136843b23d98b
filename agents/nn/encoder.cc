#include "agents/nn/encoder.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/archive.h"
#include "core/status.h"

namespace rlserve {
namespace {

bool IsOneHot(const Space::Leaf& leaf) {
  return leaf.kind == Space::Kind::kDiscrete || leaf.kind == Space::Kind::kMultiDiscrete;
}

double Choices(const Space& space, int number) {
  return space.high()[number] - space.low()[number] + 1;
}

}  // namespace

absl::StatusOr<ObservationEncoder> ObservationEncoder::Make(const Space& space, bool normalize) {
  double width = 0;
  int box_numbers = 0;
  for (const Space::Leaf& leaf : space.leaves()) {
    for (int i = 0; i < leaf.size; ++i)
      width += IsOneHot(leaf) ? Choices(space, leaf.offset + i) : 1;
    if (leaf.kind == Space::Kind::kBox) box_numbers += leaf.size;
  }
  if (width == 0) return Invalid("a network needs observations with at least one number");
  if (width > kMaxWidth) {
    return TooLarge(
        "the observations ", space.ToString(), " need ", width,
        " inputs, one for each choice of a discrete number, but a network takes at most ",
        kMaxWidth, "; describe counts and amounts with a Box");
  }
  ObservationEncoder encoder;
  encoder.space_ = space;
  encoder.width_ = static_cast<int>(width);
  encoder.normalize_ = normalize;
  encoder.scalings_.resize(box_numbers);
  if (normalize) encoder.moments_.resize(box_numbers);
  return encoder;
}

void ObservationEncoder::Rescale(int box_number) {
  const RobustMoments& moments = moments_[box_number];
  // A number that has never varied has no scale but its own size.
  const double deviation = moments.deviation();
  const double scale = deviation > 0 ? deviation : std::max(std::abs(moments.mean()), 1.0);
  scalings_[box_number] = {moments.mean(), 1 / scale};
}

void ObservationEncoder::Observe(const Batch& observations, int row) {
  if (moments_.empty()) return;
  int box_number = 0;
  for (int index = 0; const Space::Leaf& leaf : space_.leaves()) {
    if (leaf.kind == Space::Kind::kBox) {
      VisitDType(leaf.dtype, [&]<class T>(T) {
        const size_t size = leaf.size;
        for (const T number : observations.leaf<T>(index).subspan(row * size, size)) {
          moments_[box_number].Add(static_cast<double>(number));
          Rescale(box_number++);
        }
      });
    }
    ++index;
  }
}

void ObservationEncoder::Imitate(const ObservationEncoder& source) {
  moments_ = std::vector<RobustMoments>();
  scalings_ = source.scalings_;
}

void ObservationEncoder::Encode(const Batch& observations, std::span<float> inputs,
                                int first_row) const {
  const size_t rows = inputs.size() / width_;
  const double clip = normalize_ ? kClip : std::numeric_limits<float>::max();
  const Scaling* scalings = scalings_.data();
  float* column = inputs.data();
  for (int index = 0; const Space::Leaf& leaf : space_.leaves()) {
    const size_t size = leaf.size;
    VisitDType(leaf.dtype, [&]<class T>(T) {
      const T* numbers = observations.leaf<T>(index++).data() + first_row * size;
      if (IsOneHot(leaf)) {
        for (size_t i = 0; i < size; ++i) {
          const auto choices = static_cast<int>(Choices(space_, leaf.offset + i));
          const auto first = static_cast<int64_t>(space_.low()[leaf.offset + i]);
          for (size_t row = 0; row < rows; ++row) {
            std::fill_n(column + row * width_, choices, 0.F);
            column[row * width_ + (static_cast<int64_t>(numbers[row * size + i]) - first)] = 1;
          }
          column += choices;
        }
        return;
      }
      const bool box = leaf.kind == Space::Kind::kBox;
      for (size_t row = 0; row < rows; ++row) {
        for (size_t i = 0; i < size; ++i) {
          auto number = static_cast<double>(numbers[row * size + i]);
          if (box) number = (number - scalings[i].center) * scalings[i].factor;
          column[row * width_ + i] = static_cast<float>(std::min(std::max(number, -clip), clip));
        }
      }
      column += size;
      if (box) scalings += size;
    });
  }
}

void ObservationEncoder::Scaling::Serialize(Archive& archive) {
  archive(center, factor);
  archive.Require(std::isfinite(center) && std::isfinite(factor), "the scale of an observation");
}

void ObservationEncoder::Serialize(Archive& archive) {
  archive(std::span(moments_), std::span(scalings_));
}

}  // namespace rlserve
