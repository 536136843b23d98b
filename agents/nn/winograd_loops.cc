#include "agents/nn/winograd_loops.h"

#include <algorithm>
#include <type_traits>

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

// Calls put(output, its number) for each.
template <Transform kTransform, int kTile, class Put>
HWY_INLINE void FromPoints(const Lines& lines, const float* from, const Put put) {
  constexpr const PointMatrix& kMatrix = MatrixOf(kToomCook<kTile>, kTransform);
  Vector inputs[kMatrix.points];
#pragma GCC unroll 9
  for (int p = 0; p < kMatrix.points; ++p, from += lines.from_stride) {
    inputs[p] = hn::LoadU(Wide(), from);
  }
#pragma GCC unroll 9
  for (int i = 0; i < kMatrix.columns; ++i) {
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
    put(sum.value, i);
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
        FromPoints<kTransform, kTile>(lines, from, [&](Vector sum, int i) HWY_ATTR {
          hn::StoreU(sum, Wide(), to + i * lines.to_stride);
        });
      } else {
        ToPoints<kTransform, kTile>(lines, from, to);
      }
    }
  }
}

template <int kTile, bool kGated>
HWY_NOINLINE void FinishEach(const Lines& shared_lines, const Finish finish, ptrdiff_t first) {
  const Lines lines = shared_lines;
  const Wide d;
  for (ptrdiff_t cell = 0; cell < lines.repeats; ++cell) {
    for (ptrdiff_t channel = 0; channel < lines.length; channel += kLanes) {
      const Vector bias = kGated ? hn::Zero(d) : hn::LoadU(d, finish.biases + channel);
      ptrdiff_t place = first + cell * lines.to_step + channel;
      const auto put = [&](Vector sum, int i) HWY_ATTR {
        if (i >= lines.end) return;
        if (finish.skip) sum = hn::Add(sum, hn::LoadU(d, finish.skip + place));
        if constexpr (!kGated) sum = hn::Add(sum, bias);
        const auto shut = kGated ? hn::Eq(hn::LoadU(d, finish.gate + place), hn::Zero(d))
                                 : hn::Lt(sum, hn::Zero(d));
        hn::StoreU(hn::IfThenZeroElse(shut, sum), d, lines.to + place);
        place += lines.to_stride;
      };
      FromPoints<Transform::kFromPowers, kTile>(lines,
                                                lines.from + cell * lines.from_step + channel, put);
    }
  }
}

// Calls visit(`tile` as a constant).
template <int kTile = kMaxTile, class Visit>
HWY_INLINE void WithTile(int tile, const Visit& visit) {
  if (tile == kTile) return visit(std::integral_constant<int, kTile>());
  if constexpr (kTile > kMinTile) WithTile<kTile - 1>(tile, visit);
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
  WithTile(tile, [&](auto constant) HWY_ATTR {
    constexpr int kTile = decltype(constant)::value;
    static constexpr void (*kLoops[])(const Lines&) = {
        TransformEach<Transform::kBasis, kTile>,
        TransformEach<Transform::kLoneBasis, kTile>,
        TransformEach<Transform::kPowers, kTile>,
        TransformEach<Transform::kWeights, kTile>,
        TransformEach<Transform::kFromPowers, kTile>,
        TransformEach<Transform::kFromWeights, kTile>};
    kLoops[static_cast<int>(transform)](lines);
  });
}

void MultiplyByKernelsVectors(const PointProducts& shared_products, const float* spread,
                              const float* kernels, float* results) {
  // The kernels are too large for the nearer caches, and are read once from first to last.
  constexpr int kAhead = 64 * kStrip;
  const PointProducts products = shared_products;
  const ptrdiff_t stride = products.tile_stride;
  for (int point = 0; point < products.points; ++point) {
    for (int column = 0; column < products.outputs; column += kStrip) {
      const auto block = [=](auto sums, int row) HWY_ATTR {
        const float* left = spread + row * stride;
        const float* right = kernels + column * products.inputs;
        sums.Clear();
        int remaining = products.inputs;
        do {
          __builtin_prefetch(right + kAhead);
          sums.Add(left, stride, right);
          ++left;
          right += kStrip;
        } while (--remaining > 0);
        sums.Store(results + row * stride + column, stride);
      };
      ForEachBlock(0, products.tiles, BlocksOf(products.tiles), block);
    }
    spread += products.pitch;
    results += products.pitch;
    kernels += MatrixStride(products.inputs, products.outputs);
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
    results += MatrixStride(products.inputs, products.outputs);
  }
}

void FinishVectors(int tile, const Lines& lines, const Finish& finish, ptrdiff_t first) {
  WithTile(tile, [&](auto constant) HWY_ATTR {
    constexpr int kTile = decltype(constant)::value;
    (finish.gate ? FinishEach<kTile, true> : FinishEach<kTile, false>)(lines, finish, first);
  });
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

void FinishLines(int tile, const Lines& lines, const Finish& finish, ptrdiff_t first) {
  HWY_DYNAMIC_DISPATCH(FinishVectors)(tile, lines, finish, first);
}

void AddCells(const float* map, int cells, int channels, float factor, float* sums) {
  HWY_DYNAMIC_DISPATCH(AddCellsVectors)(map, cells, channels, factor, sums);
}

}  // namespace rlserve
#endif
