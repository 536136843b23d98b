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
  ObservationEncoder encoder;
  encoder.images_ = ImagesOf(space);
  double width = 0;
  int box_numbers = 0, pixels = 0;
  for (int index = 0; index < space.leaves().size(); ++index) {
    const Space::Leaf& leaf = space.leaves()[index];
    if (std::ranges::count(encoder.images_, index, &Image::leaf) > 0) {
      pixels += leaf.size;
      continue;
    }
    encoder.vectors_.push_back(index);
    for (int i = 0; i < leaf.size; ++i)
      width += IsOneHot(leaf) ? Choices(space, leaf.offset + i) : 1;
    if (leaf.kind == Space::Kind::kBox) box_numbers += leaf.size;
  }
  if (width + pixels == 0) return Invalid("a network needs observations with at least one number");
  if (pixels > kMaxPixels) {
    return TooLarge("the images in ", space.ToString(), " have ", pixels,
                    " numbers, but a network takes at most ", kMaxPixels, "; scale them down");
  }
  if (width > kMaxWidth) {
    return TooLarge(
        "the observations ", space.ToString(), " need ", width,
        " inputs, one for each choice of a discrete number, but a network takes at most ",
        kMaxWidth, "; describe counts and amounts with a Box");
  }
  encoder.space_ = space;
  encoder.width_ = pixels + static_cast<int>(width);
  for (const Image& image : encoder.images_) {
    encoder.image_encoders_.emplace_back(space, image, normalize);
  }
  encoder.normalize_ = normalize;
  encoder.scalings_.resize(box_numbers);
  if (normalize) encoder.moments_.resize(box_numbers);
  return encoder;
}

void ObservationEncoder::Rescale(std::span<const RobustMoments> moments) {
  for (size_t i = 0; i < moments.size(); ++i) {
    // A number that has never varied has no scale but its own size.
    const double deviation = moments[i].deviation();
    const double scale = deviation > 0 ? deviation : std::max(std::abs(moments[i].mean()), 1.0);
    scalings_[i] = {moments[i].mean(), 1 / scale};
  }
}

void ObservationEncoder::Observe(const Batch& observations, int row) {
  Tally(observations, row);
  Rescale(moments_);
}

void ObservationEncoder::Tally(const Batch& observations, int row) {
  for (ImageEncoder& image : image_encoders_) image.Observe(observations, row);
  if (moments_.empty()) return;
  int box_number = 0;
  for (const int index : vectors_) {
    const Space::Leaf& leaf = space_.leaves()[index];
    if (leaf.kind == Space::Kind::kBox) {
      VisitDType(leaf.dtype, [&]<class T>(T) {
        const size_t size = leaf.size;
        for (const T number : observations.leaf<T>(index).subspan(row * size, size)) {
          moments_[box_number++].Add(static_cast<double>(number));
        }
      });
    }
  }
}

void ObservationEncoder::Imitate(const ObservationEncoder& source) {
  scalings_ = source.scalings_;
  Rescale(source.moments_);
  moments_ = std::vector<RobustMoments>();
  for (size_t i = 0; i < images_.size(); ++i) image_encoders_[i].Imitate(source.image_encoders_[i]);
}

void ObservationEncoder::Encode(const Batch& observations, std::span<float> inputs,
                                int first_row) const {
  const size_t rows = inputs.size() / width_;
  const double clip = normalize_ ? kClip : std::numeric_limits<float>::max();
  const Scaling* scalings = scalings_.data();
  float* column = inputs.data();
  for (size_t i = 0; i < images_.size(); column += images_[i++].size()) {
    for (size_t row = 0; row < rows; ++row) {
      image_encoders_[i].Encode(observations, first_row + static_cast<int>(row), kClip,
                                column + row * width_);
    }
  }
  for (const int index : vectors_) {
    const Space::Leaf& leaf = space_.leaves()[index];
    const size_t size = leaf.size;
    VisitDType(leaf.dtype, [&]<class T>(T) {
      const T* numbers = observations.leaf<T>(index).data() + first_row * size;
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
  archive(std::span(moments_), std::span(scalings_), std::span(image_encoders_));
}

}  // namespace rlserve
