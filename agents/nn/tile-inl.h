// What the matrix kernels are made of. Highway includes it once for each instruction set.
#if defined(RLSERVE_AGENTS_NN_TILE_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef RLSERVE_AGENTS_NN_TILE_INL_H_
#undef RLSERVE_AGENTS_NN_TILE_INL_H_
#else
#define RLSERVE_AGENTS_NN_TILE_INL_H_
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <type_traits>

#include "agents/nn/matrix.h"
#include "agents/nn/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace rlserve::HWY_NAMESPACE {

using Wide = hn::ScalableTag<float>;
using Single = hn::CappedTag<float, 1>;
constexpr int kLanes = hn::MaxLanes(Wide());

// A lone row needs this many vectors of sums to hide the latency of each.
constexpr int kRowVectors = 8;
constexpr int kRowColumns = kRowVectors * kLanes;

// The columns [begin, end) of `right`, untransposed. `numbers` points to the first.
struct Strip {
  const float* numbers;
  ptrdiff_t stride;
  int begin;
  int end;
};

constexpr int VectorsFor(int columns) { return (columns + kLanes - 1) / kLanes; }
constexpr int RowStripsFor(int columns) { return (columns + kRowColumns - 1) / kRowColumns; }

// Calls visit(begin, end) for the fewest strips that each fit a lone row's sums. They are of nearly
// equal widths, since a narrow one would take as long as a full one.
template <class Visit>
HWY_INLINE void ForEachRowStrip(int columns, const Visit visit) {
  if (columns <= kRowColumns) return visit(0, columns);  // Spares a division.
  for (int begin = 0, strips = RowStripsFor(columns); strips > 0; --strips) {
    const int vectors = (VectorsFor(columns - begin) + strips - 1) / strips;
    const int end = std::min(begin + vectors * kLanes, columns);
    visit(begin, end);
    begin = end;
  }
}

template <int kValue>
using Constant = std::integral_constant<int, kValue>;

// Calls visit(constant) with `count`, which is from kLeast to kMost, as a constant.
template <int kLeast, int kMost, class Visit>
HWY_INLINE void WithConstant(int count, const Visit visit) {
  if constexpr (kMost > kLeast) {
    if (count < kMost) return WithConstant<kLeast, kMost - 1>(count, visit);
  }
  visit(Constant<kMost>());
}

// Sums that stay in registers. The last vector of a row starts `last` columns in, overlapping the
// one before if it must. That computes a few numbers twice, but needs no masks and no padding.
template <int kRows, int kVectors, class D>
struct Tile {
  // Calls visit(sum, its row, its column), counting both from the tile's first.
  template <class Visit>
  HWY_INLINE void ForEach(const Visit visit) {
#pragma GCC unroll 8
    for (int r = 0; r < kRows; ++r) {
#pragma GCC unroll 8
      for (int v = 0; v < kVectors; ++v) visit(sums[r][v], ptrdiff_t{r}, Column(v));
    }
  }
  HWY_INLINE int Column(int v) const { return v + 1 < kVectors ? v * hn::MaxLanes(D()) : last; }

  HWY_INLINE void Span(const Strip& strip) { last = strip.end - strip.begin - hn::MaxLanes(D()); }

  HWY_INLINE void Clear() {
    ForEach([](auto& sum, auto, auto) HWY_ATTR { sum = hn::Zero(D()); });
  }
  HWY_INLINE void Load(const float* from, ptrdiff_t stride) {
    ForEach([=](auto& sum, auto r, int c)
                HWY_ATTR { sum = hn::LoadU(D(), from + r * stride + c); });
  }
  HWY_INLINE void Store(float* to, ptrdiff_t stride) {
    ForEach([=](auto& sum, auto r, int c) HWY_ATTR { hn::StoreU(sum, D(), to + r * stride + c); });
  }

  // Adds the outer product of a column of `left` and a row of `right`.
  HWY_INLINE void Add(const float* left, ptrdiff_t left_stride, const float* right) {
    ForEach([=](auto& sum, auto r, int c) HWY_ATTR {
      sum = hn::MulAdd(hn::Set(D(), left[r * left_stride]), hn::LoadU(D(), right + c), sum);
    });
  }

  HWY_INLINE void Finish(const Product& product, ptrdiff_t row, int column) {
    const ptrdiff_t stride = product.columns;
    if (const float* biases = product.biases) {
      ForEach([=](auto& sum, auto, int c)
                  HWY_ATTR { sum = hn::Add(sum, hn::LoadU(D(), biases + column + c)); });
    }
    if (product.rectify) {
      ForEach([](auto& sum, auto, auto)
                  HWY_ATTR { sum = hn::IfThenZeroElse(hn::Lt(sum, hn::Zero(D())), sum); });
    }
    if (product.gate) {
      const float* gate = product.gate + row * stride + column;
      ForEach([=](auto& sum, auto r, int c) HWY_ATTR {
        sum = hn::IfThenZeroElse(hn::Eq(hn::LoadU(D(), gate + r * stride + c), hn::Zero(D())), sum);
      });
    }
    Store(product.result + row * stride + column, stride);
  }

  // A constant, since Clang compiles the implicit constructor without the target's instructions.
  static constexpr int kLast = (kVectors - 1) * hn::MaxLanes(D());
  int last = kLast;
  hn::Vec<D> sums[kRows][kVectors];
};

#if HWY_TARGET == HWY_SCALAR
HWY_INLINE void TransposeFour(const float* from, ptrdiff_t, float* to, ptrdiff_t to_stride) {
  for (int i = 0; i < 4; ++i) to[i * to_stride] = from[i];
}
#else
// Four numbers from every fourth line.
template <class D>
HWY_INLINE hn::Vec<D> LoadFours(D d, const float* from, ptrdiff_t stride) {
  if constexpr (hn::MaxLanes(D()) == 4) {
    return hn::LoadU(d, from);
  } else {
    const hn::Half<D> half;
    return hn::Combine(d, LoadFours(half, from + hn::MaxLanes(half) * stride, stride),
                       LoadFours(half, from, stride));
  }
}

// Turns kLanes lines of four numbers into four lines of kLanes. No shuffle leaves its block of 128
// bits, which is what makes them cheap.
HWY_INLINE void TransposeFour(const float* from, ptrdiff_t from_stride, float* to,
                              ptrdiff_t to_stride) {
  const Wide d;
  hn::Vec<Wide> lines[4];
  for (int i = 0; i < 4; ++i) lines[i] = LoadFours(d, from + i * from_stride, from_stride);
  for (int round = 0; round < 2; ++round) {
    const auto first = lines[0], second = lines[1], third = lines[2], fourth = lines[3];
    lines[0] = hn::InterleaveLower(d, first, third);
    lines[1] = hn::InterleaveUpper(d, first, third);
    lines[2] = hn::InterleaveLower(d, second, fourth);
    lines[3] = hn::InterleaveUpper(d, second, fourth);
  }
  for (int i = 0; i < 4; ++i) hn::StoreU(lines[i], d, to + i * to_stride);
}
#endif

// Writes `depth` rows of a transposed `right`, from `first` on, to `panel`.
inline Strip TransposeToPanel(const Product& product, int begin, int end, int first, int depth,
                              float* panel, ptrdiff_t stride) {
  const ptrdiff_t line = product.depth;
  const float* right = product.right + first;
  for (int next_column = begin; next_column < end; next_column += kLanes) {
    const int column = std::min(next_column, end - kLanes);
    for (int next_k = 0; next_k < depth; next_k += 4) {
      const int k = std::min(next_k, depth - 4);
      TransposeFour(right + column * line + k, line, panel + k * stride + (column - begin), stride);
    }
  }
  return {panel, stride, begin, end};
}

}  // namespace rlserve::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
