// An image as the inputs of a convolution.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "agents/nn/image.h"
#include "core/batch.h"

namespace rlserve {

// Reorders an image to [height, width, frames, depth], and turns each number, held within
// `bound()`, into (number - background) * factor.
//
// The background of a large image is each number's usual value in the first observations. Taking it
// away leaves zeros wherever nothing has moved, which convolutions skip. The factor follows the
// largest number seen, since a grid of bytes may hold only 0 to 10.
class ImageEncoder {
 public:
  // Without `normalize`, it only divides by `bound()`.
  ImageEncoder(const Space& space, const Image& image, bool normalize);

  double bound() const { return bound_; }
  // In the order of the result.
  std::span<const float> background() const { return background_; }
  float factor() const;

  // As in ObservationEncoder. Results are held within `clip`.
  void Observe(const Batch& observations, int row);
  void Imitate(const ImageEncoder& source);
  void Encode(const Batch& observations, int row, float clip, float* inputs) const;
  void Serialize(Archive& archive);

 private:
  // Calls visit(place in the result, number) for each number of a row.
  template <class Visit>
  void ForEachNumber(const Batch& observations, int row, Visit visit) const;

  Image image_;
  double bound_ = 0;
  bool observing_;
  int64_t observed_ = 0;
  float largest_ = 0;
  std::vector<float> background_;
  // How far each number of the background is ahead in a majority vote (Boyer and Moore, 1981).
  std::vector<int32_t> leads_;
};

}  // namespace rlserve
