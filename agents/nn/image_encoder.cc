#include "agents/nn/image_encoder.h"

#include <algorithm>
#include <cmath>
#include <type_traits>

#include "agents/nn/floats.h"
#include "core/archive.h"

namespace rlserve {
namespace {

constexpr int64_t kBackgroundObservations = 1000;
// A pixel of a photograph differs from its background by about a quarter of the range.
constexpr float kContrastGain = 4;
constexpr float kMinLargest = 1e-20F;

template <class T>
float Within(double bound, T number) {
  if constexpr (std::is_floating_point_v<T>) {
    return static_cast<float>(std::clamp<double>(number, -bound, bound));
  }
  return static_cast<float>(number);
}

}  // namespace

ImageEncoder::ImageEncoder(const Space& space, const Image& image, bool normalize)
    : image_(image),
      observing_(normalize),
      background_(image.size()),
      leads_(normalize && image.large() ? image.size() : 0) {
  const int first = space.leaves()[image.leaf].offset;
  for (int i = first; i < first + image.size(); ++i) {
    bound_ = std::max({bound_, -space.low()[i], space.high()[i]});
  }
}

float ImageEncoder::factor() const {
  if (largest_ < kMinLargest) return 1 / std::max(static_cast<float>(bound_), kMinLargest);
  return (image_.large() ? kContrastGain : 1) / largest_;
}

template <class Visit>
void ImageEncoder::ForEachNumber(const Batch& observations, int row, Visit visit) const {
  VisitDType(observations.space().leaves()[image_.leaf].dtype, [&]<class T>(T) {
    const T* numbers = observations.leaf<T>(image_.leaf).data() + ptrdiff_t{row} * image_.size();
    const auto walk = [numbers, visit, bound = bound_](int pixels, auto frames, auto depth) {
#pragma GCC ivdep
      for (ptrdiff_t pixel = 0; pixel < pixels; ++pixel) {
        for (int frame = 0; frame < frames; ++frame) {
          const T* source = numbers + (ptrdiff_t{frame} * pixels + pixel) * depth;
          const ptrdiff_t place = (pixel * frames + frame) * depth;
          for (int i = 0; i < depth; ++i) visit(place + i, Within(bound, source[i]));
        }
      }
    };
    // The usual layouts have constant strides, so that the compiler can vectorise them.
    constexpr std::integral_constant<int, 1> kOne;
    const int pixels = image_.height * image_.width;
    if constexpr (std::is_same_v<T, uint8_t>) {
      if (image_.frames == 4 && image_.depth == 1) {
        return walk(pixels, std::integral_constant<int, 4>(), kOne);
      }
    }
    image_.frames == 1 ? walk(image_.size(), kOne, kOne)
                       : walk(pixels, image_.frames, image_.depth);
  });
}

void ImageEncoder::Observe(const Batch& observations, int row) {
  if (!observing_) return;
  VisitDType(observations.space().leaves()[image_.leaf].dtype, [&]<class T>(T) {
    const size_t size = image_.size();
    T least = 0, most = 0;
    for (const T number : observations.leaf<T>(image_.leaf).subspan(row * size, size)) {
      least = std::min(least, number);
      most = std::max(most, number);
    }
    largest_ = std::max({largest_, -Within(bound_, least), Within(bound_, most)});
  });
  if (leads_.empty() || observed_++ >= kBackgroundObservations) return;
  ForEachNumber(observations, row, [this](ptrdiff_t place, float number) {
    if (leads_[place] == 0) background_[place] = number;
    leads_[place] += background_[place] == number ? 1 : -1;
  });
}

void ImageEncoder::Imitate(const ImageEncoder& source) {
  observing_ = false;
  leads_ = std::vector<int32_t>();
  largest_ = source.largest_;
  background_ = source.background_;
}

void ImageEncoder::Encode(const Batch& observations, int row, float clip, float* inputs) const {
  const float* background = background_.data();
  ForEachNumber(observations, row, [=, factor = factor()](ptrdiff_t place, float number) {
    inputs[place] = std::min(std::max((number - background[place]) * factor, -clip), clip);
  });
}

void ImageEncoder::Serialize(Archive& archive) {
  archive(observed_, largest_, std::span(background_), std::span(leads_));
  archive.Require(std::isfinite(largest_) && AllFinite(background_), "the scale of an image");
}

}  // namespace rlserve
