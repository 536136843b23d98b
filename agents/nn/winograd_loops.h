// The vector loops of winograd.h. Every length and count of channels is a multiple of kStrip.
#pragma once

#include <cstddef>
#include <cstdint>

namespace rlserve {

inline constexpr int kStrip = 16;

// The matrices of toom_cook.h. kFrom is the transpose.
enum class Transform : uint8_t { kBasis, kLoneBasis, kPowers, kWeights, kFromPowers, kFromWeights };

// A matrix's inputs and outputs, each a line of `length` numbers, `stride` after the one before.
// That is repeated, each time `step` further on.
struct Lines {
  const float* from;
  ptrdiff_t from_stride;
  float* to;
  ptrdiff_t to_stride;
  int length;
  int repeats = 1;
  ptrdiff_t from_step = 0;
  ptrdiff_t to_step = 0;
  // For kBasis and kPowers: `from` is input number `begin`, and those outside [begin, end) are 0.
  int begin = 0;
  int end = 0;
};

// `to` may be `from`.
void TransformLines(Transform transform, int tile, const Lines& lines);

// From one point's matrix to the next. The gap keeps them from competing for the same few places in
// the cache.
constexpr int MatrixStride(int inputs, int outputs) { return inputs * outputs + kStrip; }

// A product for each point. Spread tiles are [tiles][points][pitch], `tile_stride` apart.
struct PointProducts {
  int points;
  int tiles;
  int inputs;
  int outputs;
  int pitch;
  ptrdiff_t tile_stride;
};

// Each point's `kernels` are [outputs / kStrip][inputs][kStrip]. `results` may be one point before
// `spread`.
void MultiplyByKernels(const PointProducts& products, const float* spread, const float* kernels,
                       float* results);
// Sums over the tiles. Each point's `results` are [inputs][outputs].
void MultiplyTiles(const PointProducts& products, const float* inputs, const float* outputs,
                   float* results);

// What happens to a convolution's sums. Maps are [cells][channels].
struct Finish {
  const float* skip = nullptr;  // A map to add. It may be the result.
  // One of these must be set.
  const float* biases = nullptr;  // Added, and then negative numbers become 0.
  const float* gate = nullptr;    // A map; the result is 0 where this is 0.
};

// kFromPowers for lines of cells, one for each repeat, where outputs from `end` on are dropped.
// `lines.to` is the map, and the first output goes to its number `first`.
void FinishLines(int tile, const Lines& lines, const Finish& finish, ptrdiff_t first);

// sums += factor * the sum of a map's cells.
void AddCells(const float* map, int cells, int channels, float factor, float* sums);

}  // namespace rlserve
