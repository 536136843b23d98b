#include "agents/nn/matrix.h"

#include <omp.h>
#include <oneapi/dnnl/dnnl.h>

#include <algorithm>
#include <cstdint>

// Tiles are arrays of vectors, which cannot be made of vectors whose size is unknown.
#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV)
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "agents/nn/matrix.cc"
#include <hwy/foreach_target.h>  // Must come first.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace rlserve::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Wide = hn::ScalableTag<float>;
using Single = hn::CappedTag<float, 1>;
constexpr int kLanes = hn::MaxLanes(Wide());

// A tile's sums, a row of `right` and one number of `left` must all fit in registers.
constexpr int kTileRows = 6;
constexpr int kTileVectors = kLanes >= 16 ? 4 : 2;

// The columns [begin, end) of `right`, untransposed. `numbers` points to the first.
struct Strip {
  const float* numbers;
  ptrdiff_t stride;
  int begin;
  int end;
};

template <class D>
HWY_INLINE void Finish(D d, const Product& product, hn::Vec<D> sum, ptrdiff_t row, int column) {
  const ptrdiff_t index = row * product.columns + column;
  if (product.biases) sum = hn::Add(sum, hn::LoadU(d, product.biases + column));
  if (product.rectify) sum = hn::IfThenZeroElse(hn::Lt(sum, hn::Zero(d)), sum);
  if (product.gate) {
    sum = hn::IfThenZeroElse(hn::Eq(hn::LoadU(d, product.gate + index), hn::Zero(d)), sum);
  }
  hn::StoreU(sum, d, product.result + index);
}

// The last vector ends where the strip does, overlapping the one before if it must. That computes
// a few numbers twice, but needs no masks and no padding.
template <int kRows, int kVectors, class D>
HWY_INLINE void MultiplyTile(D d, const Product& product, const Strip& strip, int row) {
  constexpr int kStep = hn::MaxLanes(D());
  const int last = strip.end - strip.begin - kStep;
  hn::Vec<D> sums[kRows][kVectors];
  for (auto& row_sums : sums) {
    for (auto& sum : row_sums) sum = hn::Zero(d);
  }
  const float* left = product.left + row * product.left_row_stride;
  const float* right = strip.numbers;
  int remaining = product.depth;
  do {
    hn::Vec<D> factors[kVectors];
    for (int v = 0; v < kVectors; ++v) {
      factors[v] = hn::LoadU(d, right + (v + 1 < kVectors ? v * kStep : last));
    }
#pragma GCC unroll 8
    for (int r = 0; r < kRows; ++r) {
      const auto number = hn::Set(d, left[r * product.left_row_stride]);
      for (int v = 0; v < kVectors; ++v) sums[r][v] = hn::MulAdd(number, factors[v], sums[r][v]);
    }
    left += product.left_depth_stride;
    right += strip.stride;
  } while (--remaining > 0);
#pragma GCC unroll 8
  for (int r = 0; r < kRows; ++r) {
#pragma GCC unroll 8
    for (int v = 0; v < kVectors; ++v) {
      Finish(d, product, sums[r][v], row + r, strip.begin + (v + 1 < kVectors ? v * kStep : last));
    }
  }
}

// Takes copies, since a vector store may alias anything that a reference points to.
template <int kVectors, class D>
HWY_NOINLINE void MultiplyStrip(D d, const Product& shared_product, const Strip& shared_strip) {
  if constexpr (kVectors > 1) {
    if (shared_strip.end - shared_strip.begin <= (kVectors - 1) * hn::MaxLanes(d)) {
      return MultiplyStrip<kVectors - 1>(d, shared_product, shared_strip);
    }
  }
  const Product product = shared_product;
  const Strip strip = shared_strip;
  int row = 0;
  for (; row + kTileRows <= product.rows; row += kTileRows) {
    MultiplyTile<kTileRows, kVectors>(d, product, strip, row);
  }
  for (; row + 2 <= product.rows; row += 2) MultiplyTile<2, kVectors>(d, product, strip, row);
  if (row < product.rows) MultiplyTile<1, kVectors>(d, product, strip, row);
}

// Transposes a square of kLanes numbers a side, by separating even from odd log2(kLanes) times.
HWY_INLINE void TransposeSquare(const float* from, ptrdiff_t from_stride, float* to,
                                ptrdiff_t to_stride) {
  const Wide d;
  hn::Vec<Wide> lines[kLanes];
#pragma GCC unroll 16
  for (int i = 0; i < kLanes; ++i) lines[i] = hn::LoadU(d, from + i * from_stride);
#if HWY_TARGET != HWY_SCALAR
#pragma GCC unroll 4
  for (int round = 1; round < kLanes; round *= 2) {
    hn::Vec<Wide> next[kLanes];
#pragma GCC unroll 8
    for (int i = 0; i < kLanes / 2; ++i) {
      next[i] = hn::ConcatEven(d, lines[2 * i + 1], lines[2 * i]);
      next[i + kLanes / 2] = hn::ConcatOdd(d, lines[2 * i + 1], lines[2 * i]);
    }
#pragma GCC unroll 16
    for (int i = 0; i < kLanes; ++i) lines[i] = next[i];
  }
#endif
#pragma GCC unroll 16
  for (int i = 0; i < kLanes; ++i) hn::StoreU(lines[i], d, to + i * to_stride);
}

Strip TransposeToPanel(const Product& product, int begin, int end) {
  constexpr ptrdiff_t kStride = kTileVectors * kLanes;
  static_assert(kStride <= Product::kPanelColumns);
  const ptrdiff_t depth = product.depth;
  for (int next_column = begin; next_column < end; next_column += kLanes) {
    const int column = std::min(next_column, end - kLanes);
    for (ptrdiff_t next_k = 0; next_k < depth; next_k += kLanes) {
      const ptrdiff_t k = std::min(next_k, depth - kLanes);
      TransposeSquare(product.right + column * depth + k, depth,
                      product.panel + k * kStride + (column - begin), kStride);
    }
  }
  return {product.panel, kStride, begin, end};
}

template <class D>
void MultiplyByStrips(D d, const Product& product) {
  constexpr int kStep = hn::MaxLanes(D());
  for (int next = 0; next < product.columns; next += kTileVectors * kStep) {
    const int begin = std::min(next, product.columns - kStep);
    const int end = std::min(next + kTileVectors * kStep, product.columns);
    MultiplyStrip<kTileVectors>(d, product,
                                product.right_transposed
                                    ? TransposeToPanel(product, begin, end)
                                    : Strip{product.right + begin, product.columns, begin, end});
  }
}

// For a transposed `right` that is not worth transposing back.
template <class D>
void MultiplyByDots(D d, const Product product) {
  constexpr int kStep = hn::MaxLanes(D());
  const int whole = (product.depth - 1) / kStep * kStep;
  const int last = product.depth - kStep;
  const auto overlap = hn::FirstN(d, whole - last);
  for (ptrdiff_t row = 0; row < product.rows; ++row) {
    const float* left = product.left + row * product.left_row_stride;
    const auto left_tail = hn::IfThenZeroElse(overlap, hn::LoadU(d, left + last));
    const float* right = product.right;
    for (int column = 0; column < product.columns; ++column, right += product.depth) {
      auto sum = hn::Mul(left_tail, hn::LoadU(d, right + last));
      for (int k = 0; k < whole; k += kStep) {
        sum = hn::MulAdd(hn::LoadU(d, left + k), hn::LoadU(d, right + k), sum);
      }
      Finish(Single(), product, hn::Set(Single(), hn::GetLane(hn::SumOfLanes(d, sum))), row,
             column);
    }
  }
}

}  // namespace

void MultiplyInRegisters(const Product& product) {
  const bool wide = product.columns >= kLanes;
  if (!product.right_transposed) {
    return wide ? MultiplyByStrips(Wide(), product) : MultiplyByStrips(Single(), product);
  }
  if (product.depth < kLanes) return MultiplyByDots(Single(), product);
  return wide && product.panel ? MultiplyByStrips(Wide(), product)
                               : MultiplyByDots(Wide(), product);
}

void FinishInPlace(const Product& shared_product) {
  const Product product = shared_product;
  for (ptrdiff_t row = 0; row < product.rows; ++row) {
    const float* sums = product.result + row * product.columns;
    int column = 0;
    for (; column + kLanes <= product.columns; column += kLanes) {
      Finish(Wide(), product, hn::LoadU(Wide(), sums + column), row, column);
    }
    for (; column < product.columns; ++column) {
      Finish(Single(), product, hn::LoadU(Single(), sums + column), row, column);
    }
  }
}

}  // namespace rlserve::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rlserve {

HWY_EXPORT(MultiplyInRegisters);
HWY_EXPORT(FinishInPlace);

namespace {

// oneDNN packs both matrices for the cache at each call, and takes tens of milliseconds to compile
// its kernels at the first. That pays only for large products.
bool SuitsOneDnn(const Product& product) {
  return std::min({product.rows, product.columns, product.depth}) >= 32 &&
         int64_t{product.rows} * product.columns * product.depth >= 1 << 23;
}

bool MultiplyWithOneDnn(const Product& product) {
  omp_set_num_threads(1);  // It holds for the calling thread only.
  const bool left_transposed = product.left_depth_stride != 1;
  return dnnl_sgemm(left_transposed ? 'T' : 'N', product.right_transposed ? 'T' : 'N', product.rows,
                    product.columns, product.depth, 1, product.left,
                    left_transposed ? product.left_depth_stride : product.left_row_stride,
                    product.right, product.right_transposed ? product.depth : product.columns, 0,
                    product.result, product.columns) == dnnl_success;
}

}  // namespace

void Multiply(const Product& product) {
  if (SuitsOneDnn(product) && MultiplyWithOneDnn(product)) {
    HWY_DYNAMIC_DISPATCH(FinishInPlace)(product);
  } else {
    HWY_DYNAMIC_DISPATCH(MultiplyInRegisters)(product);
  }
}

}  // namespace rlserve
#endif
