// 3x3 convolutions over a board, by Winograd's method.
#pragma once

#include <cstddef>

#include "agents/nn/winograd_loops.h"

namespace rlserve {

// A board is cut into tiles of up to 7x7 cells. A tile is *spread* to a grid of points two larger
// each way, where the convolution is one product a point, and the results are *gathered* again. A
// 7x7 board takes 81 products for each pair of channels instead of 441.
//
// A map is [height][width][channels], with zeros all around it. Weights are
// [3][3][inputs][outputs]. The spread maps of a batch lie spread_floats() apart. `scratch` is
// overwritten.
class Winograd {
 public:
  Winograd() = default;
  // No map may have more than `channels`. Maps and outputs have a multiple of kStrip.
  Winograd(int height, int width, int channels);

  int tiles() const { return down_.tiles * across_.tiles; }
  int points() const { return down_.points() * across_.points(); }
  ptrdiff_t spread_floats() const { return tiles() * tile_stride_; }
  ptrdiff_t scratch_floats() const;

  // Writes a matrix of `kernels` for each point. If `reversed`, they take the gradient of the
  // outputs to that of the inputs.
  void Compile(const float* weights, int inputs, int outputs, bool reversed, float* kernels,
               float* scratch) const;

  void Spread(const float* map, int channels, float* spread, float* scratch) const;
  // Convolves `rows` spread maps in place. Only Gather can read the result.
  void Convolve(const float* kernels, int inputs, int outputs, int rows, float* spread) const;
  void Gather(const float* spread, int channels, const Finish& finish, float* map,
              float* scratch) const;

  // Spreads the tiles without the cells around them. It is the transpose of gathering.
  void SpreadCores(const float* map, int channels, float* cores, float* scratch) const;
  // Adds the weights' gradient, from the `cores` of the inputs and the `spread` gradient of the
  // outputs.
  void AddGradient(const float* cores, const float* spread, int inputs, int outputs, int rows,
                   float* gradient, float* scratch) const;

 private:
  struct Axis {
    Axis() = default;
    explicit Axis(int cells);

    int points() const { return tile + 2; }
    // Spreads tile number `index` of `lines`, which begin at the board's edge.
    void Spread(int index, bool core, Lines lines) const;

    int cells = 0;
    int tiles = 0;
    int tile = 0;
  };

  void Spread(const float* map, int channels, bool cores, float* spread, float* scratch) const;

  Axis down_;
  Axis across_;
  int pitch_ = 0;  // From one point to the next.
  ptrdiff_t tile_stride_ = 0;
};

}  // namespace rlserve
