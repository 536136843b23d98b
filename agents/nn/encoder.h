// Observations as the inputs of a network.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "agents/nn/image_encoder.h"
#include "agents/nn/robust_moments.h"
#include "core/batch.h"

namespace rlserve {

class Symbol;
struct SymbolBatch;

// Turns an element of any space into `width()` floats of about unit size. A discrete number becomes
// a one-hot vector and a binary one stays 0 or 1. A number in a Box is standardised by the mean and
// deviation of those observed so far, and clipped. Its output is always finite.
//
// Images come first in a row, each as its ImageEncoder writes it. Give a network `images()` along
// with `width()`, and it convolves them.
//
// A plain value: a policy keeps a copy, and assigning to a copy reuses its memory.
class ObservationEncoder {
 public:
  static constexpr int kMaxWidth = 1 << 18;  // Besides pixels.
  static constexpr int kMaxPixels = 1 << 20;
  // In deviations from the mean.
  static constexpr double kClip = 10;

  // RESOURCE_EXHAUSTED past the limits above, and INVALID_ARGUMENT if the space holds
  // no numbers. Without `normalize`, the numbers of a Box pass as they are.
  static absl::StatusOr<ObservationEncoder> Make(const Space& space, bool normalize = true);

  int width() const { return width_; }
  const std::vector<Image>& images() const { return images_; }

  // Adds a row to the statistics.
  void Observe(const Batch& observations, int row);
  // The same for an encoder that is only ever imitated, which saves working out its own scales.
  void Tally(const Batch& observations, int row);

  // From now on encodes as `source` does at this moment, and no longer observes. It keeps none of
  // the statistics, so this and any later copy cost a tenth of an assignment.
  void Imitate(const ObservationEncoder& source);

  // Writes the rows from `first_row` on, as many as fit: `inputs` holds a whole number of rows.
  void Encode(const Batch& observations, std::span<float> inputs, int first_row = 0) const;
  // The same in an exported model: [rows, width()] of floats.
  Symbol Export(const SymbolBatch& observations) const;

  void Serialize(Archive& archive);

 private:
  // How one number of a Box is standardised.
  struct Scaling {
    void Serialize(Archive& archive);

    double center = 0;
    double factor = 1;
  };

  ObservationEncoder() = default;
  void Rescale(std::span<const RobustMoments> moments);

  Space space_;
  std::vector<Image> images_;
  std::vector<ImageEncoder> image_encoders_;
  // The indices of the leaves that are not images.
  std::vector<int> vectors_;
  int width_ = 0;
  bool normalize_ = true;
  std::vector<RobustMoments> moments_;
  std::vector<Scaling> scalings_;
};

}  // namespace rlserve
