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

// A strip of fewer vectors takes as long as one of this many.
constexpr int kCheapestStrip = kLanes >= 16 ? 4 : kRowVectors;
constexpr int kLeastVectors = kCheapestStrip * 3 / 4;

// A part of `left`. The marks of a row are a bit for each of its numbers that is not 0.
struct Block {
  static constexpr int kRows = 256;
  static constexpr int kDepth = 64;

  const float* numbers;
  int first_row, rows;
  int first, depth;
};

// For a block that is stored row by row. It marks each as it is asked.
struct RowMarks {
  HWY_INLINE uint64_t operator[](int row) const {
    const float* line = numbers + row * stride;
    return depth == Block::kDepth ? Mark(line, Block::kDepth) : Mark(line, depth);
  }
  static HWY_INLINE uint64_t Mark(const float* line, int length) {
    uint64_t zeros = 0;
    int k = 0;
    for (; k + kLanes <= length; k += kLanes) {
      uint64_t bits = 0;
      hn::StoreMaskBits(Wide(), hn::Eq(hn::LoadU(Wide(), line + k), hn::Zero(Wide())),
                        reinterpret_cast<uint8_t*>(&bits));
      zeros |= bits << k;
    }
    for (; k < length; ++k) zeros |= uint64_t{line[k] == 0} << k;
    return ~zeros & (~uint64_t{0} >> (Block::kDepth - length));
  }
  static constexpr ptrdiff_t depth_stride = 1;

  const float* numbers;
  ptrdiff_t stride;
  int depth;
};

// For a block that is stored column by column. It marks all rows at once.
struct ColumnMarks {
  ColumnMarks(const Block block, ptrdiff_t stride) : depth_stride(stride) {
    for (auto& half : halves) std::fill_n(half, block.rows, 0);
    int k = 0;
    for (; k + 4 <= block.depth; k += 4) Mark<4>(block, k);
    for (; k < block.depth; ++k) Mark<1>(block, k);
  }
  template <int kColumns>
  HWY_INLINE void Mark(const Block& block, int k) {
    const float* column = block.numbers + k * depth_stride;
    const uint32_t bit = 1U << k % 32;
    for (int row = 0; row < block.rows; ++row) {
      uint32_t bits = 0;
      for (int i = 0; i < kColumns; ++i) bits |= column[i * depth_stride + row] != 0 ? bit << i : 0;
      halves[k / 32][row] |= bits;
    }
  }
  HWY_INLINE uint64_t operator[](int row) const {
    return halves[0][row] | uint64_t{halves[1][row]} << 32;
  }

  ptrdiff_t depth_stride;
  uint32_t halves[2][Block::kRows];
};

// Unless it is `kFull`, a strip needs an index for its last vector.
template <int kVectors, bool kFull, class Marks>
HWY_NOINLINE void MultiplyBlock(const Product& shared_product, const Block block,
                                const Marks& marks_of, const Strip strip) {
  const Product product = shared_product;
  const ptrdiff_t depth_stride = marks_of.depth_stride;
  const bool resumes = block.first > 0;
  const bool finishes = block.first + block.depth == product.depth;
  const float* left = block.numbers;
  uint64_t next_marks = marks_of[0];
  for (int i = 0; i < block.rows; ++i, left += product.left_row_stride) {
    // Marking runs a row ahead, so that the sums never wait for it.
    uint64_t marks = next_marks;
    if (i + 1 < block.rows) next_marks = marks_of[i + 1];
    const ptrdiff_t row = block.first_row + i;
    float* const result = product.result + row * product.columns + strip.begin;
    Tile<1, kVectors, Wide> tile;
    if (!kFull) tile.Span(strip);
    resumes ? tile.Load(result, 0) : tile.Clear();
    for (; marks != 0; marks &= marks - 1) {
      const ptrdiff_t k = std::countr_zero(marks);
      tile.Add(left + k * depth_stride, 0, strip.numbers + k * strip.stride);
    }
    finishes ? tile.Finish(product, row, strip.begin) : tile.Store(result, 0);
  }
}

// A block's rows of `right`, laid out to stay in the first-level cache if that pays.
template <int kVectors>
Strip RightOf(const Product& product, const Block& block, int begin, int end, float* panel) {
  constexpr int kMinCopyRows = 16;
  if (product.right_transposed) {
    return TransposeToPanel(product, begin, end, block.first, block.depth, panel, kRowColumns);
  }
  const ptrdiff_t stride = product.columns;
  const float* right = product.right + block.first * stride + begin;
  const Strip in_place = {right, stride, begin, end};
  if (stride == kVectors * kLanes || block.rows < kMinCopyRows) return in_place;
  for (ptrdiff_t k = 0; k < block.depth; ++k) {
    Tile<1, kVectors, Wide> line;
    line.Span(in_place);
    line.Load(right + k * stride, 0);
    line.Store(panel + k * kRowColumns, 0);
  }
  return {panel, kRowColumns, begin, end};
}

template <class Marks>
void MultiplyBlockStrip(const Product& product, const Block& block, const Marks& marks, int begin,
                        int end, float* panel) {
  const auto multiply = [&](auto vectors, auto full) HWY_ATTR {
    MultiplyBlock<vectors, full>(product, block, marks,
                                 RightOf<vectors>(product, block, begin, end, panel));
  };
  if (end - begin == kRowColumns) return multiply(Constant<kRowVectors>(), std::true_type());
  if (end - begin == kCheapestStrip * kLanes) {
    return multiply(Constant<kCheapestStrip>(), std::true_type());
  }
  WithConstant<std::min(kLeastVectors, kRowVectors / 2), kRowVectors>(
      VectorsFor(end - begin),
      [&](auto vectors) HWY_ATTR { multiply(vectors, std::false_type()); });
}

// How many in 64 numbers of `left` are not 0, by a lattice of vectors.
inline int KeptOf64(const Product& product) {
  constexpr int kSamples = std::max(8, 64 / kLanes);
  const bool by_rows = product.left_depth_stride == 1;
  const ptrdiff_t stride = by_rows ? product.left_row_stride : product.left_depth_stride;
  const ptrdiff_t lines = by_rows ? product.rows : product.depth;
  const ptrdiff_t last = (by_rows ? product.depth : product.rows) - kLanes;
  size_t zeros = 0;
  for (ptrdiff_t i = 0; i < kSamples; ++i) {
    const float* numbers =
        product.left + i * lines / kSamples * stride + i * 5 % kSamples * last / (kSamples - 1);
    zeros += hn::CountTrue(Wide(), hn::Eq(hn::LoadU(Wide(), numbers), hn::Zero(Wide())));
  }
  return 64 - static_cast<int>(zeros) * 64 / (kSamples * kLanes);
}

inline bool SuitsSkipping(const Product& product) {
  // A number that is not skipped costs more than it does in a tile.
  constexpr int kMaxKept = kLanes >= 16 ? 40 : 44;
  const int vectors = VectorsFor(product.columns);
  if (vectors < kLeastVectors || product.depth < 16) return false;
  // A layer with few outputs keeps to dot products, so that a row gets the same bits in any batch.
  if (product.columns < 16) return false;
  // Transposing takes four numbers of a line at a time.
  if (product.right_transposed && ((product.depth - 1) % Block::kDepth < 3 || product.rows < 4)) {
    return false;
  }
  if (product.left_depth_stride != 1 && (product.left_row_stride != 1 || product.rows < kLanes)) {
    return false;
  }
  const int64_t cost = std::max(vectors, RowStripsFor(product.columns) * kCheapestStrip);
  return KeptOf64(product) * cost <= int64_t{kMaxKept} * vectors;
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
      const auto multiply = [&](const auto& marks) HWY_ATTR {
        ForEachRowStrip(product.columns, [&](int begin, int end) HWY_ATTR {
          MultiplyBlockStrip(product, block, marks, begin, end, panel);
        });
      };
      if (product.left_depth_stride == 1) {
        multiply(RowMarks{block.numbers, product.left_row_stride, block.depth});
      } else {
        multiply(ColumnMarks(block, product.left_depth_stride));
      }
    }
  }
  return true;
}

}  // namespace rlserve::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
