#include "agents/nn/matrix.h"

#include <omp.h>
#include <oneapi/dnnl/dnnl.h>

#include <algorithm>
#include <cstdint>

#include "agents/nn/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "agents/nn/matrix.cc"
#include <hwy/foreach_target.h>  // Must come first.
#include <hwy/highway.h>

#include "agents/nn/sparse-inl.h"
#include "agents/nn/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace rlserve::HWY_NAMESPACE {
namespace {

// A tile's sums, a row of `right` and one number of `left` must all fit in registers.
constexpr int kTileRows = 6;
constexpr int kTileVectors = kLanes >= 16 ? 4 : 2;

template <int kRows, int kVectors, class D>
HWY_INLINE void MultiplyTile(D /*tag*/, const Product& product, const Strip& strip, int row) {
  Tile<kRows, kVectors, D> tile;
  tile.Span(strip);
  tile.Clear();
  const float* left = product.left + row * product.left_row_stride;
  const float* right = strip.numbers;
  int remaining = product.depth;
  do {
    tile.Add(left, product.left_row_stride, right);
    left += product.left_depth_stride;
    right += strip.stride;
  } while (--remaining > 0);
  tile.Finish(product, row, strip.begin);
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
  // Fewer than four rows wait on their sums, so seven or eight are taken as two halves.
  int row = 0;
  for (; product.rows - row >= kTileRows + 3; row += kTileRows) {
    MultiplyTile<kTileRows, kVectors>(d, product, strip, row);
  }
  while (row < product.rows) {
    const int rows = product.rows - row > kTileRows ? 4 : product.rows - row;
    WithConstant<1, kTileRows>(
        rows, [&](auto count) HWY_ATTR { MultiplyTile<count, kVectors>(d, product, strip, row); });
    row += rows;
  }
}

template <class D>
void MultiplyByStrips(D d, const Product& product) {
  constexpr int kStep = hn::MaxLanes(D());
  // Narrower vectors are for columns that would not fill the next width.
  constexpr int kVectors = kStep == kLanes ? kTileVectors : kStep == 1 ? 3 : 2;
  constexpr int kColumns = kVectors * kStep;
  static_assert(kColumns <= Product::kPanelColumns);
  for (int next = 0; next < product.columns; next += kColumns) {
    const int begin = std::min(next, product.columns - kStep);
    const int end = std::min(next + kColumns, product.columns);
    MultiplyStrip<kVectors>(
        d, product,
        product.right_transposed
            ? TransposeToPanel(product, begin, end, 0, product.depth, product.panel, kColumns)
            : Strip{product.right + begin, product.columns, begin, end});
  }
}

template <int kVectors>
HWY_NOINLINE void MultiplyRows(const Product& shared_product, int begin, int end, int first_row,
                               int end_row) {
  const Product product = shared_product;
  const Strip strip{product.right + begin, product.columns, begin, end};
  for (int row = first_row; row < end_row; ++row) {
    MultiplyTile<1, kVectors>(Wide(), product, strip, row);
  }
}

// For too few rows to fill a tile, or so little depth that writing the result takes the time. A
// few rows at a time are finished, so that it is written nearly in order.
void MultiplyByRows(const Product& product) {
  const int band = product.columns <= kRowColumns ? product.rows : 16;
  for (int row = 0; row < product.rows; row += band) {
    ForEachRowStrip(product.columns, [&](int begin, int end) HWY_ATTR {
      WithConstant<2, kRowVectors>(VectorsFor(end - begin), [&](auto vectors) HWY_ATTR {
        MultiplyRows<vectors>(product, begin, end, row, std::min(row + band, product.rows));
      });
    });
  }
}

template <int kRows, class D>
HWY_INLINE void DotRows(D d, const Product& product, ptrdiff_t row) {
  constexpr int kStep = hn::MaxLanes(D());
  const int whole = (product.depth - 1) / kStep * kStep;
  const int last = product.depth - kStep;
  const auto overlap = hn::FirstN(d, whole - last);
  const ptrdiff_t stride = product.left_row_stride;
  const float* left = product.left + row * stride;
  const float* right = product.right;
  for (int column = 0; column < product.columns; ++column, right += product.depth) {
    Tile<kRows, 1, D> parts;
    const auto add = [&](int k, auto factor) HWY_ATTR {
      parts.ForEach([=](auto& sum, auto r, auto) HWY_ATTR {
        sum = hn::MulAdd(hn::LoadU(d, left + r * stride + k), factor, sum);
      });
    };
    parts.Clear();
    add(last, hn::IfThenZeroElse(overlap, hn::LoadU(d, right + last)));
    for (int k = 0; k < whole; k += kStep) add(k, hn::LoadU(d, right + k));
    Tile<kRows, 1, Single> tile;
    tile.ForEach([&](auto& sum, auto r, auto) HWY_ATTR {
      sum = hn::Set(Single(), hn::GetLane(hn::SumOfLanes(d, parts.sums[r][0])));
    });
    tile.Finish(product, row, column);
  }
}

void FinishRow(const Product& product, ptrdiff_t row) {
  const float* sums = product.result + row * product.columns;
  const auto finish = [&](auto tile, int column) HWY_ATTR {
    tile.Load(sums + column, 0);
    tile.Finish(product, row, column);
  };
  int column = 0;
  for (; column + kLanes <= product.columns; column += kLanes) finish(Tile<1, 1, Wide>(), column);
  for (; column < product.columns; ++column) finish(Tile<1, 1, Single>(), column);
}

constexpr int kDotRows = 5;

// A lone row of the result is also the one column of the product with its sides swapped, in which
// several sums run at once.
template <class D>
HWY_NOINLINE void DotLoneRow(D d, const Product& product, ptrdiff_t row) {
  const Product swapped = {.rows = product.columns,
                           .columns = 1,
                           .depth = product.depth,
                           .left = product.right,
                           .left_row_stride = product.depth,
                           .left_depth_stride = 1,
                           .right = product.left + row * product.left_row_stride,
                           .result = product.result + row * product.columns};
  for (int next = 0; next < swapped.rows; next += kDotRows) {
    DotRows<kDotRows>(d, swapped, std::min(next, swapped.rows - kDotRows));
  }
  FinishRow(product, row);
}

// For a transposed `right` that is not worth transposing back.
template <class D>
void MultiplyByDots(D d, const Product& shared_product) {
  const Product product = shared_product;
  int row = 0;
  for (; row + kDotRows <= product.rows; row += kDotRows) DotRows<kDotRows>(d, product, row);
  for (; row < product.rows; ++row) {
    product.columns < kDotRows ? DotRows<1>(d, product, row) : DotLoneRow(d, shared_product, row);
  }
}

}  // namespace

void MultiplyInRegisters(const Product& product) {
  if (!product.right_transposed) {
    const bool thin = product.rows < 4 || product.depth <= 4;
    // A tile is as good while it spans a lone row, or half of each of several.
    const int spanned = std::min(product.rows, 2) * kTileVectors * kLanes;
    if (thin && product.columns > std::min(spanned, kRowColumns - 1)) {
      return MultiplyByRows(product);
    }
    return WithFilledVectors<float>(product.columns,
                                    [&](auto d) HWY_ATTR { MultiplyByStrips(d, product); });
  }
  if (product.panel && product.columns >= kLanes && product.depth >= 4) {
    return MultiplyByStrips(Wide(), product);
  }
  WithFilledVectors<float>(product.depth, [&](auto d) HWY_ATTR { MultiplyByDots(d, product); });
}

void FinishInPlace(const Product& shared_product) {
  const Product product = shared_product;
  for (int row = 0; row < product.rows; ++row) FinishRow(product, row);
}

}  // namespace rlserve::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rlserve {

HWY_EXPORT(MultiplySkippingZeros);
HWY_EXPORT(MultiplyInRegisters);
HWY_EXPORT(FinishInPlace);

namespace {

// oneDNN packs both matrices for the cache at each call, and takes tens of milliseconds to compile
// its kernels at the first. That pays only for large products.
bool SuitsOneDnn(const Product& product) {
  return std::min({product.rows, product.columns, product.depth}) >= Product::kMinOneDnnSide &&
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
  if (HWY_DYNAMIC_DISPATCH(MultiplySkippingZeros)(product)) return;
  if (SuitsOneDnn(product) && MultiplyWithOneDnn(product)) {
    HWY_DYNAMIC_DISPATCH(FinishInPlace)(product);
  } else {
    HWY_DYNAMIC_DISPATCH(MultiplyInRegisters)(product);
  }
}

}  // namespace rlserve
#endif
