#include "agents/nn/winograd_loops.h"

#include <algorithm>

#include "agents/nn/targets.h"
#include "agents/nn/toom_cook.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "agents/nn/winograd_loops.cc"
#include <hwy/foreach_target.h>  // Must come first.
#include <hwy/highway.h>

#include "agents/nn/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace rlserve::HWY_NAMESPACE {
namespace {

using Vector = hn::Vec<Wide>;

template <int kTile>
constexpr ToomCook kToomCook(kTile);

constexpr const PointMatrix& MatrixOf(const ToomCook& matrices, Transform transform) {
  if (transform == Transform::kBasis) return matrices.basis;
  if (transform == Transform::kLoneBasis) return matrices.lone_basis;
  const bool powers = transform == Transform::kPowers || transform == Transform::kFromPowers;
  return powers ? matrices.powers : matrices.weights;
}

// Once the loops around it are unrolled, its factors are constants, and those that are 0 or 1 cost
// no product.
struct Sum {
  HWY_INLINE void Add(double factor, Vector term) {
    if (factor == 0) return;
    const Vector scale = hn::Set(Wide(), static_cast<float>(factor));
    value = empty ? hn::Mul(scale, term)
                  : (factor == 1 ? hn::Add(value, term) : hn::MulAdd(scale, term, value));
    empty = false;
  }

  Vector value;
  bool empty = true;
};

template <Transform kTransform, int kTile>
HWY_INLINE void ToPoints(const Lines& lines, const float* from, float* to) {
  constexpr const PointMatrix& kMatrix = MatrixOf(kToomCook<kTile>, kTransform);
  constexpr bool kClipped = kTransform == Transform::kBasis || kTransform == Transform::kPowers;
  constexpr bool kBasis = kTransform == Transform::kBasis || kTransform == Transform::kLoneBasis;
  Vector inputs[kMatrix.columns];
#pragma GCC unroll 9
  for (int i = 0; i < kMatrix.columns; ++i) {
    inputs[i] = hn::Zero(Wide());
    if (kClipped && ((i == 0 && lines.begin > 0) || i >= lines.end)) continue;
    inputs[i] = hn::LoadU(Wide(), from);
    from += lines.from_stride;
  }
#pragma GCC unroll 9
  for (int p = 0; p < kMatrix.points; ++p) {
    const bool pair = p < 2 * kMatrix.pairs;
    if (pair && p % 2 == 1) continue;
    Sum shared = {hn::Zero(Wide())}, negated = shared;
#pragma GCC unroll 9
    for (int step = 0; step < kMatrix.columns; ++step) {
      const int i = kBasis ? kMatrix.columns - 1 - step : step;  // From the end that has the 1.
      const double factor = kMatrix.entries[p][i];
      if (pair && (i % 2 == 1) != (kTransform == Transform::kLoneBasis)) {
        negated.Add(factor, inputs[i]);
      } else {
        shared.Add(factor, inputs[i]);
      }
    }
    hn::StoreU(pair ? hn::Add(shared.value, negated.value) : shared.value, Wide(), to);
    to += lines.to_stride;
    if (!pair) continue;
    hn::StoreU(hn::Sub(shared.value, negated.value), Wide(), to);
    to += lines.to_stride;
  }
}

template <Transform kTransform, int kTile>
HWY_INLINE void FromPoints(const Lines& lines, const float* from, float* to) {
  constexpr const PointMatrix& kMatrix = MatrixOf(kToomCook<kTile>, kTransform);
  Vector inputs[kMatrix.points];
#pragma GCC unroll 9
  for (int p = 0; p < kMatrix.points; ++p, from += lines.from_stride) {
    inputs[p] = hn::LoadU(Wide(), from);
  }
#pragma GCC unroll 9
  for (int i = 0; i < kMatrix.columns; ++i, to += lines.to_stride) {
    Sum sum = {hn::Zero(Wide())};
#pragma GCC unroll 9
    for (int p = 2 * kMatrix.pairs; p < kMatrix.points; ++p) {
      sum.Add(kMatrix.entries[p][i], inputs[p]);
    }
#pragma GCC unroll 9
    for (int step = 0; step < kMatrix.pairs; ++step) {
      const int p = 2 * ((step + 1) % kMatrix.pairs);  // The second pair is usually 1 and -1.
      sum.Add(kMatrix.entries[p][i],
              i % 2 == 0 ? hn::Add(inputs[p], inputs[p + 1]) : hn::Sub(inputs[p], inputs[p + 1]));
    }
    hn::StoreU(sum.value, Wide(), to);
  }
}

// Takes a copy, since a vector store may alias anything that a reference points to.
template <Transform kTransform, int kTile>
HWY_NOINLINE void TransformEach(const Lines& shared_lines) {
  const Lines lines = shared_lines;
  for (ptrdiff_t repeat = 0; repeat < lines.repeats; ++repeat) {
    const float* from = lines.from + repeat * lines.from_step;
    float* to = lines.to + repeat * lines.to_step;
    for (const float* end = from + lines.length; from != end; from += kLanes, to += kLanes) {
      if constexpr (kTransform >= Transform::kFromPowers) {
        FromPoints<kTransform, kTile>(lines, from, to);
      } else {
        ToPoints<kTransform, kTile>(lines, from, to);
      }
    }
  }
}

template <int kTile>
void TransformBy(Transform transform, int tile, const Lines& lines) {
  if constexpr (kTile > kMinTile) {
    if (tile < kTile) return TransformBy<kTile - 1>(transform, tile, lines);
  }
  using enum Transform;
  static constexpr void (*kLoops[])(const Lines&) = {
      TransformEach<kBasis, kTile>,      TransformEach<kLoneBasis, kTile>,
      TransformEach<kPowers, kTile>,     TransformEach<kWeights, kTile>,
      TransformEach<kFromPowers, kTile>, TransformEach<kFromWeights, kTile>};
  kLoops[static_cast<int>(transform)](lines);
}

// A block's sums, a row of a strip and one number of the left matrix must all fit in registers.
constexpr int kStripVectors = kStrip / kLanes;
constexpr int kBlockRows = std::clamp(12 / kStripVectors, 1, 8);

// Calls block(sums, first row) for blocks of nearly equal height, since a low one is slow.
template <int kRows = kBlockRows, class Block>
HWY_INLINE void ForEachBlock(int row, int rows, int blocks, const Block& block) {
  for (; rows - row > blocks * (kRows - 1); row += kRows, --blocks) {
    block(Tile<kRows, kStripVectors, Wide>(), row);
  }
  if constexpr (kRows > 1) {
    if (blocks > 0) ForEachBlock<kRows - 1>(row, rows, blocks, block);
  }
}

constexpr int BlocksOf(int rows) { return (rows + kBlockRows - 1) / kBlockRows; }

}  // namespace

void TransformVectors(Transform transform, int tile, const Lines& lines) {
  TransformBy<kMaxTile>(transform, tile, lines);
}

void MultiplyByKernelsVectors(const PointProducts& products, const float* spread,
                              const float* kernels, float* results) {
  // The kernels are too large for the nearer caches, and are read once from first to last.
  constexpr int kAhead = 64 * kStrip;
  const auto [points, tiles, inputs, outputs, pitch, stride] = products;
  for (int point = 0; point < points; ++point, spread += pitch, results += pitch) {
    for (int column = 0; column < outputs; column += kStrip, kernels += inputs * kStrip) {
      const auto block = [=, depth = inputs, stride = stride](auto sums, int row) HWY_ATTR {
        const float* left = spread + row * stride;
        const float* right = kernels;
        sums.Clear();
        int remaining = depth;
        do {
          __builtin_prefetch(right + kAhead);
          sums.Add(left, stride, right);
          ++left;
          right += kStrip;
        } while (--remaining > 0);
        sums.Store(results + row * stride + column, stride);
      };
      ForEachBlock(0, tiles, BlocksOf(tiles), block);
    }
  }
}

void MultiplyTilesVectors(const PointProducts& shared_products, const float* inputs,
                          const float* outputs, float* results) {
  const PointProducts products = shared_products;
  for (int point = 0; point < products.points; ++point) {
    for (int column = 0; column < products.outputs; column += kStrip) {
      const auto block = [=](auto sums, int row) HWY_ATTR {
        const float* left = inputs + row;
        const float* right = outputs + column;
        sums.Clear();
        int remaining = products.tiles;
        do {
          sums.Add(left, 1, right);
          left += products.tile_stride;
          right += products.tile_stride;
        } while (--remaining > 0);
        sums.Store(results + row * products.outputs + column, products.outputs);
      };
      ForEachBlock(0, products.inputs, BlocksOf(products.inputs), block);
    }
    inputs += products.pitch;
    outputs += products.pitch;
    results += products.inputs * products.outputs;
  }
}

void FinishVectors(const float* sums, const Finish& shared_finish, int first, int cells,
                   int channels, float* map) {
  const Finish finish = shared_finish;
  const Wide d;
  for (int channel = 0; channel < channels; channel += kStrip) {
    Tile<1, kStripVectors, Wide> biases, strip;
    finish.biases ? biases.Load(finish.biases + channel, 0) : biases.Clear();
    for (ptrdiff_t cell = 0; cell < cells; ++cell) {
      const ptrdiff_t place = (first + cell) * channels + channel;
      strip.Load(sums + cell * channels + channel, 0);
      strip.ForEach([&](auto& sum, auto, int c) HWY_ATTR {
        if (finish.skip) sum = hn::Add(sum, hn::LoadU(d, finish.skip + place + c));
        if (finish.gate) {
          sum = hn::IfThenZeroElse(hn::Eq(hn::LoadU(d, finish.gate + place + c), hn::Zero(d)), sum);
        } else {
          sum = hn::Add(sum, biases.sums[0][c / kLanes]);
          sum = hn::IfThenZeroElse(hn::Lt(sum, hn::Zero(d)), sum);
        }
      });
      strip.Store(map + place, 0);
    }
  }
}

void AddCellsVectors(const float* map, int cells, int channels, float factor, float* sums) {
  for (int channel = 0; channel < channels; channel += kStrip) {
    Tile<1, kStripVectors, Wide> strip;
    strip.Clear();
    for (ptrdiff_t cell = 0; cell < cells; ++cell) {
      strip.ForEach([=](auto& sum, auto, int c) HWY_ATTR {
        sum = hn::Add(sum, hn::LoadU(Wide(), map + cell * channels + channel + c));
      });
    }
    strip.ForEach([=](auto& sum, auto, int c) HWY_ATTR {
      sum = hn::MulAdd(sum, hn::Set(Wide(), factor), hn::LoadU(Wide(), sums + channel + c));
    });
    strip.Store(sums + channel, 0);
  }
}

}  // namespace rlserve::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rlserve {

HWY_EXPORT(TransformVectors);
HWY_EXPORT(MultiplyByKernelsVectors);
HWY_EXPORT(MultiplyTilesVectors);
HWY_EXPORT(FinishVectors);
HWY_EXPORT(AddCellsVectors);

void TransformLines(Transform transform, int tile, const Lines& lines) {
  HWY_DYNAMIC_DISPATCH(TransformVectors)(transform, tile, lines);
}

void MultiplyByKernels(const PointProducts& products, const float* spread, const float* kernels,
                       float* results) {
  HWY_DYNAMIC_DISPATCH(MultiplyByKernelsVectors)(products, spread, kernels, results);
}

void MultiplyTiles(const PointProducts& products, const float* inputs, const float* outputs,
                   float* results) {
  HWY_DYNAMIC_DISPATCH(MultiplyTilesVectors)(products, inputs, outputs, results);
}

void FinishCells(const float* sums, const Finish& finish, int first, int cells, int channels,
                 float* map) {
  HWY_DYNAMIC_DISPATCH(FinishVectors)(sums, finish, first, cells, channels, map);
}

void AddCells(const float* map, int cells, int channels, float factor, float* sums) {
  HWY_DYNAMIC_DISPATCH(AddCellsVectors)(map, cells, channels, factor, sums);
}

}  // namespace rlserve
#endif
