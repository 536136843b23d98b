// The convolutional part of a network.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "agents/nn/convolution.h"
#include "agents/nn/image.h"
#include "core/random.h"

namespace rlserve {

class Team;

// Turns one image into features, by rectified convolutions of which the last covers all its input.
// A large image gets the 512 features of the Nature network (Mnih et al., 2015), and a small one
// the 128 of MinAtar's (Young and Tian, 2019). Layers of stride 2 come before the last for as long
// as it would see more than 256 pixels. Like a Network, it holds no numbers.
class Tower {
 public:
  // A batch on its way through. Strides lead from one row to the next.
  struct Pass {
    int rows;
    float* pixels;
    ptrdiff_t pixel_stride;
    float* features;
    const float* feature_gradient;
    ptrdiff_t feature_stride;
    float* workspace;  // Of `WorkspaceFloats(rows)`.
    Team* team;
  };

  // Its parameters begin at `first_parameter` among a network's. `image` has at most 2^20 numbers.
  Tower(const Image& image, int first_parameter);

  std::span<const Convolution> layers() const { return layers_; }
  int pixels() const { return layers_.front().inputs(); }
  int features() const { return layers_.back().filters; }
  int end_parameter() const { return layers_.back().biases() + features(); }
  // A whole number of cache lines.
  int64_t WorkspaceFloats(int rows) const;

  // As He et al. (2015), uniformly. Biases start at 0, so that an empty region has no outputs.
  void Initialize(std::span<float> parameters, Random& random) const;

  // Both take a whole network's arrays. Backward overwrites the tower's part of `gradient`.
  void Forward(std::span<const float> parameters, const Pass& pass) const;
  void Backward(std::span<const float> parameters, const Pass& pass,
                std::span<float> gradient) const;

 private:
  // How many parts the rows are cut into. It depends only on the amount of work.
  int Shards(int rows) const;
  // Calls visit(shard, whether first in it, begin, end) for a few rows at a time.
  template <class Visit>
  void ForEachGroup(const Pass& pass, Visit visit) const;
  Convolution::Rows RowsOf(size_t layer, const Pass& pass, int begin, int end) const;
  // The parameters of all layers but the last.
  int shared_parameters() const { return layers_.back().weights - layers_.front().weights; }

  std::vector<Convolution> layers_;
  // Where each layer's room begins in a row of the workspace, and then where the row ends.
  std::vector<int64_t> rooms_ = {0};
  int64_t products_per_row_ = 0;
};

}  // namespace rlserve
