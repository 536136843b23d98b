#include "agents/nn/winograd.h"

#include <algorithm>
#include <span>

#include "agents/nn/floats.h"
#include "agents/nn/toom_cook.h"

namespace rlserve {

Winograd::Axis::Axis(int cells)
    : cells(cells),
      tiles((cells + kMaxTile - 1) / kMaxTile),
      tile(std::max(kMinTile, (cells + tiles - 1) / tiles)) {}

void Winograd::Axis::Spread(int index, bool core, Lines lines) const {
  if (!core && cells == tile) return TransformLines(Transform::kLoneBasis, tile, lines);
  const int first = core ? index * tile : index * tile - 1;
  lines.begin = first < 0 ? 1 : 0;
  lines.end = cells - first;
  lines.from += (first + lines.begin) * lines.from_stride;
  TransformLines(core ? Transform::kPowers : Transform::kBasis, tile, lines);
}

// A spread tile begins with a vacant point, so that each product can replace the inputs of the one
// before, which are still in the nearest cache. Tiles lie an odd number of cache lines apart, so
// that they do not compete for the same few places in it.
Winograd::Winograd(int height, int width, int channels)
    : down_(height),
      across_(width),
      pitch_(channels),
      tile_stride_(ptrdiff_t{points() + 1} * channels | kStrip) {}

ptrdiff_t Winograd::scratch_floats() const {
  const ptrdiff_t cells = down_.points() * across_.tiles * across_.tile;
  const ptrdiff_t matrices = 3 * down_.points() + across_.points();
  return std::max(cells * pitch_, matrices * MatrixStride(pitch_, pitch_));
}

void Winograd::Compile(const float* weights, int inputs, int outputs, bool reversed, float* kernels,
                       float* scratch) const {
  const int stride = MatrixStride(inputs, outputs);
  const ptrdiff_t depth = reversed ? outputs : inputs;
  const int columns = reversed ? inputs : outputs;
  for (ptrdiff_t tap = 0; tap < 9; ++tap) {
    const float* matrix = weights + (reversed ? 8 - tap : tap) * inputs * outputs;
    float* packed = scratch + tap * stride;
    for (ptrdiff_t column = 0; column < columns; column += kStrip) {
      for (ptrdiff_t k = 0; k < depth; ++k, packed += kStrip) {
        if (reversed) {
          for (int i = 0; i < kStrip; ++i) packed[i] = matrix[(column + i) * outputs + k];
        } else {
          std::copy_n(matrix + k * outputs + column, kStrip, packed);
        }
      }
    }
  }
  const int line = 3 * stride;
  TransformLines(Transform::kWeights, down_.tile, {scratch, line, scratch, line, line});
  TransformLines(Transform::kWeights, across_.tile,
                 {scratch, stride, kernels, stride, stride, down_.points(), line,
                  ptrdiff_t{across_.points()} * stride});
}

void Winograd::Spread(const float* map, int channels, float* spread, float* scratch) const {
  Spread(map, channels, false, spread, scratch);
}

void Winograd::SpreadCores(const float* map, int channels, float* cores, float* scratch) const {
  Spread(map, channels, true, cores, scratch);
}

void Winograd::Spread(const float* map, int channels, bool cores, float* spread,
                      float* scratch) const {
  const int line = across_.cells * channels;
  for (int y = 0; y < down_.tiles; ++y) {
    down_.Spread(y, cores, {map, line, scratch, line, line});
    for (int x = 0; x < across_.tiles; ++x, spread += tile_stride_) {
      across_.Spread(x, cores,
                     {scratch, channels, spread + pitch_, pitch_, channels, down_.points(), line,
                      ptrdiff_t{across_.points()} * pitch_});
    }
  }
}

void Winograd::Convolve(const float* kernels, int inputs, int outputs, int rows,
                        float* spread) const {
  MultiplyByKernels({points(), rows * tiles(), inputs, outputs, pitch_, tile_stride_},
                    spread + pitch_, kernels, spread);
}

void Winograd::Gather(const float* spread, int channels, const Finish& finish, float* map,
                      float* scratch) const {
  const ptrdiff_t tile_line = ptrdiff_t{across_.tile} * channels;
  const ptrdiff_t line = across_.tiles * tile_line;
  const ptrdiff_t map_line = ptrdiff_t{across_.cells} * channels;
  for (int top = 0; top < down_.cells; top += down_.tile) {
    for (int x = 0; x < across_.tiles; ++x, spread += tile_stride_) {
      TransformLines(Transform::kFromPowers, across_.tile,
                     {spread, pitch_, scratch + x * tile_line, channels, channels, down_.points(),
                      ptrdiff_t{across_.points()} * pitch_, line});
    }
    FinishLines(down_.tile,
                {.from = scratch,
                 .from_stride = line,
                 .to = map,
                 .to_stride = map_line,
                 .length = channels,
                 .repeats = across_.cells,
                 .from_step = channels,
                 .to_step = channels,
                 .end = down_.cells - top},
                finish, top * map_line);
  }
}

// Weights and outputs can change places in Winograd's formula. So the inputs' cores, correlated
// with the outputs' gradient, give that of the weights, last tap first.
void Winograd::AddGradient(const float* cores, const float* spread, int inputs, int outputs,
                           int rows, float* gradient, float* scratch) const {
  const int stride = MatrixStride(inputs, outputs);
  const ptrdiff_t line = ptrdiff_t{3} * stride;
  float* const products = scratch + down_.points() * line;
  for (ptrdiff_t y = 0; y < down_.points(); ++y) {
    const ptrdiff_t first = (1 + y * across_.points()) * pitch_;
    MultiplyTiles({across_.points(), rows * tiles(), inputs, outputs, pitch_, tile_stride_},
                  cores + first, spread + first, products);
    TransformLines(Transform::kFromWeights, across_.tile,
                   {products, stride, scratch + y * line, stride, stride});
  }
  TransformLines(Transform::kFromWeights, down_.tile, {scratch, line, scratch, line, 3 * stride});
  const ptrdiff_t weights = ptrdiff_t{inputs} * outputs;
  for (ptrdiff_t tap = 0; tap < 9; ++tap) {
    Blend(1, std::span(gradient + tap * weights, weights), 1,
          std::span(scratch + (8 - tap) * stride, weights));
  }
}

}  // namespace rlserve
