#include "agents/nn/image_encoder.h"

#include <algorithm>
#include <array>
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
constexpr int kUsualStack = 4;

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
    // The usual layouts take this loop, which the compiler can vectorise.
    const auto visit_run = [visit, bound = bound_](ptrdiff_t place, const T* run, ptrdiff_t count) {
      for (ptrdiff_t i = 0; i < count; ++i) visit(place + i, Within(bound, run[i]));
    };
    const ptrdiff_t pixels = ptrdiff_t{image_.height} * image_.width;
    const ptrdiff_t frames = image_.frames, depth = image_.depth;
    if (frames == 1) return visit_run(0, numbers, image_.size());
    if (frames == kUsualStack && depth == 1) {
      constexpr ptrdiff_t kRunPixels = 256;
      std::array<T, kRunPixels * kUsualStack> run;
      for (ptrdiff_t first = 0; first < pixels; first += kRunPixels) {
        const ptrdiff_t count = std::min(kRunPixels, pixels - first);
        for (ptrdiff_t i = 0; i < count; ++i) {
          for (int frame = 0; frame < kUsualStack; ++frame) {
            run[i * kUsualStack + frame] = numbers[frame * pixels + first + i];
          }
        }
        visit_run(first * kUsualStack, run.data(), count * kUsualStack);
      }
      return;
    }
    // A channel at a time, since an inner loop over a pixel's few numbers would be slow.
    for (ptrdiff_t frame = 0; frame < frames; ++frame, numbers += pixels * depth) {
      for (ptrdiff_t i = 0; i < depth; ++i) {
        for (ptrdiff_t pixel = 0; pixel < pixels; ++pixel) {
          visit((pixel * frames + frame) * depth + i, Within(bound_, numbers[pixel * depth + i]));
        }
      }
    }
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
