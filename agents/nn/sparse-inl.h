// A product that skips the zeros of `left`. Most of what a rectified layer puts out is 0, and so is
// most of the gradient that comes back through it. The sums are those of a tile, in the same order.
// Highway includes it once for each instruction set.
#if defined(RLSERVE_AGENTS_NN_SPARSE_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef RLSERVE_AGENTS_NN_SPARSE_INL_H_
#undef RLSERVE_AGENTS_NN_SPARSE_INL_H_
#else
#define RLSERVE_AGENTS_NN_SPARSE_INL_H_
#endif

#include <algorithm>
#include <bit>
#include <cstdint>
#include <type_traits>

#include "agents/nn/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace rlserve::HWY_NAMESPACE {

// A block of `left`, and for each of its rows a bit for each number that is not 0.
struct Block {
  static constexpr int kRows = 256;
  static constexpr int kDepth = 64;

  void Mark(ptrdiff_t row_stride, ptrdiff_t depth_stride);

  const float* numbers;
  int first_row, rows;
  int first, depth;
  uint32_t marks[kDepth / 32][kRows];
};

inline void Block::Mark(ptrdiff_t row_stride, ptrdiff_t depth_stride) {
  const int count = rows;
  if (depth_stride != 1) {
    for (auto& half : marks) std::fill_n(half, count, 0);
    for (int k = 0; k < depth; ++k) {
      const float* column = numbers + k * depth_stride;
      uint32_t* half = marks[k / 32];
      const uint32_t bit = 1U << k % 32;
      for (int row = 0; row < count; ++row) half[row] |= column[row] != 0 ? bit : 0;
    }
    return;
  }
  const auto mark_rows = [&](auto length) HWY_ATTR {
    for (int row = 0; row < count; ++row) {
      const float* line = numbers + row * row_stride;
      uint64_t zeros = 0;
      int k = 0;
      for (; k + kLanes <= length; k += kLanes) {
        uint64_t bits = 0;
        hn::StoreMaskBits(Wide(), hn::Eq(hn::LoadU(Wide(), line + k), hn::Zero(Wide())),
                          reinterpret_cast<uint8_t*>(&bits));
        zeros |= bits << k;
      }
      for (; k < length; ++k) zeros |= uint64_t{line[k] == 0} << k;
      const uint64_t others = ~zeros & (~uint64_t{0} >> (kDepth - length));
      marks[0][row] = static_cast<uint32_t>(others);
      marks[1][row] = static_cast<uint32_t>(others >> 32);
    }
  };
  depth == kDepth ? mark_rows(std::integral_constant<int, kDepth>()) : mark_rows(depth);
}

inline void MultiplyBlock(const Product& shared_product, const Block& block, const Strip strip) {
  const Product product = shared_product;
  const bool resumes = block.first > 0;
  const bool finishes = block.first + block.depth == product.depth;
  const float* left = block.numbers;
  for (int i = 0; i < block.rows; ++i, left += product.left_row_stride) {
    const ptrdiff_t row = block.first_row + i;
    float* const result = product.result + row * product.columns + strip.begin;
    Tile<1, kRowVectors, Wide> tile;
    resumes ? tile.Load(result, 0) : tile.Clear();
    uint64_t marks = block.marks[0][i] | uint64_t{block.marks[1][i]} << 32;
    for (; marks != 0; marks &= marks - 1) {
      const ptrdiff_t k = std::countr_zero(marks);
      tile.Add(left + k * product.left_depth_stride, 0, strip.numbers + k * strip.stride);
    }
    finishes ? tile.Finish(product, row, strip.begin) : tile.Store(result, 0);
  }
}

// A block's rows of `right`, laid out to stay in the first-level cache if that pays.
inline Strip RightOf(const Product& product, const Block& block, int begin, float* panel) {
  constexpr int kMinCopyRows = 16;
  const int end = begin + kRowColumns;
  if (product.right_transposed) {
    return TransposeToPanel(product, begin, end, block.first, block.depth, panel, kRowColumns);
  }
  const ptrdiff_t stride = product.columns;
  const float* right = product.right + block.first * stride + begin;
  if (stride == kRowColumns || block.rows < kMinCopyRows) return {right, stride, begin, end};
  for (ptrdiff_t k = 0; k < block.depth; ++k) {
    Tile<1, kRowVectors, Wide> line;
    line.Load(right + k * stride, 0);
    line.Store(panel + k * kRowColumns, 0);
  }
  return {panel, kRowColumns, begin, end};
}

// Judges by a lattice of 64 numbers.
inline bool SuitsSkipping(const Product& product) {
  // A number that is not skipped costs more than it does in a tile, and more so with wide vectors.
  constexpr int kMinZeros = kLanes >= 16 ? 42 : 20;
  if (product.columns % kRowColumns != 0 || product.depth < 16) return false;
  if (product.right_transposed && (product.depth % 4 != 0 || product.rows < 4)) return false;
  if (product.left_depth_stride != 1 && (product.left_row_stride != 1 || product.rows < kLanes)) {
    return false;
  }
  int zeros = 0;
  for (ptrdiff_t i = 0; i < 64; ++i) {
    zeros += product.left[(i * product.rows >> 6) * product.left_row_stride +
                          ((i * 39 & 63) * product.depth >> 6) * product.left_depth_stride] == 0;
  }
  return zeros >= kMinZeros;
}

// Returns false, having done nothing, if the product is too dense or of an awkward shape.
inline bool MultiplySkippingZeros(const Product& product) {
  if (!SuitsSkipping(product)) return false;
  alignas(64) float panel[Block::kDepth * kRowColumns];
  Block block;
  for (block.first_row = 0; block.first_row < product.rows; block.first_row += Block::kRows) {
    block.rows = std::min(Block::kRows, product.rows - block.first_row);
    for (block.first = 0; block.first < product.depth; block.first += Block::kDepth) {
      block.depth = std::min(Block::kDepth, product.depth - block.first);
      block.numbers = product.left + block.first_row * product.left_row_stride +
                      block.first * product.left_depth_stride;
      block.Mark(product.left_row_stride, product.left_depth_stride);
      for (int begin = 0; begin < product.columns; begin += kRowColumns) {
        MultiplyBlock(product, block, RightOf(product, block, begin, panel));
      }
    }
  }
  return true;
}

}  // namespace rlserve::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
