#include "agents/nn/convolution.h"

#include <algorithm>

#include "agents/nn/convolution_room.h"
#include "agents/nn/floats.h"
#include "agents/nn/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "agents/nn/convolution.cc"
#include <hwy/foreach_target.h>  // Must come first.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace rlserve::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Wide = hn::ScalableTag<float>;
using Vector = hn::Vec<Wide>;
using Rows = Convolution::Rows;
using Room = ConvolutionRoom;
using Block = Room::Block;
constexpr Wide kWide;
constexpr int kLanes = hn::MaxLanes(kWide);

// The weights in a block. Going back, their gradient shares the cache with them.
constexpr int kForwardFloats = 8192;
constexpr int kBackwardFloats = 4096;
constexpr int kMinPrefetchRows = 16;

// A number for each filter of a tile, in registers.
template <int kTile>
struct Tile {
  static constexpr int kVectors = kTile / kLanes;

  HWY_INLINE void Clear() {
    for (Vector& vector : vectors) vector = hn::Zero(kWide);
  }
  HWY_INLINE void Load(const float* from) {
    for (int v = 0; v < kVectors; ++v) vectors[v] = hn::LoadU(kWide, from + v * kLanes);
  }
  HWY_INLINE void Store(float* to) const {
    for (int v = 0; v < kVectors; ++v) hn::StoreU(vectors[v], kWide, to + v * kLanes);
  }
  HWY_INLINE void Add(const Tile& other) {
    for (int v = 0; v < kVectors; ++v) vectors[v] = hn::Add(vectors[v], other.vectors[v]);
  }
  HWY_INLINE void AddProduct(float number, const float* factors) {
    const Vector same = hn::Set(kWide, number);
    for (int v = 0; v < kVectors; ++v) {
      vectors[v] = hn::MulAdd(same, hn::LoadU(kWide, factors + v * kLanes), vectors[v]);
    }
  }
  HWY_INLINE void AddProductTo(float number, float* sums) const {
    const Vector same = hn::Set(kWide, number);
    for (int v = 0; v < kVectors; ++v, sums += kLanes) {
      hn::StoreU(hn::MulAdd(same, vectors[v], hn::LoadU(kWide, sums)), kWide, sums);
    }
  }
  HWY_INLINE float Dot(const float* factors) const {
    // Short chains of sums, so that the next product can begin sooner.
    constexpr int kChains = std::clamp(kVectors / 2, 1, 4);
    Vector sums[kChains];
    for (int v = 0; v < kVectors; ++v) {
      const Vector factor = hn::LoadU(kWide, factors + v * kLanes);
      Vector& sum = sums[v % kChains];
      sum = v < kChains ? hn::Mul(vectors[v], factor) : hn::MulAdd(vectors[v], factor, sum);
    }
    for (int half = kChains / 2; half > 0; half /= 2) {
      for (int v = 0; v < half; ++v) sums[v] = hn::Add(sums[v], sums[v + half]);
    }
    return hn::GetLane(hn::SumOfLanes(kWide, sums[0]));
  }
  // NaN stays NaN, so that a learner notices it.
  HWY_INLINE void Rectify() {
    for (Vector& vector : vectors) {
      vector = hn::IfThenZeroElse(hn::Lt(vector, hn::Zero(kWide)), vector);
    }
  }

  Vector vectors[kVectors];
};

// Offsets into an image, line by line.
struct Grid {
  int lines;
  ptrdiff_t line_stride;
  int columns;
  ptrdiff_t column_stride;
};
Grid Windows(const Convolution& layer) {
  const ptrdiff_t step = ptrdiff_t{layer.stride} * layer.channels;
  return {layer.output_height(), step * layer.width, layer.output_width(), step};
}
Grid Window(const Convolution& layer) {
  return {layer.kernel_height, ptrdiff_t{layer.width} * layer.channels,
          layer.kernel_width * layer.channels, 1};
}

// For an unlisted image: result[i] += the sum over j of image[kept(i) + summed(j)] * factors[j].
// Keeping the windows gives the outputs, and keeping the places in a window the gradient. With
// `biases`, they take the place of the old result, and the new one is rectified.
template <int kTile>
HWY_NOINLINE void Correlate(const float* image, const Grid kept, const Grid summed,
                            const float* factors, const float* biases, float* result) {
  constexpr int kAtOnce = std::clamp(12 / Tile<kTile>::kVectors, 1, 6);
  const int count = kept.lines * kept.columns;
  for (int first = 0; first < count; first += kAtOnce) {
    Tile<kTile> sums[kAtOnce];
    const float* origins[kAtOnce];
#pragma GCC unroll 6
    for (int r = 0; r < kAtOnce; ++r) {
      const ptrdiff_t i = std::min(first + r, count - 1);
      origins[r] =
          image + i / kept.columns * kept.line_stride + i % kept.columns * kept.column_stride;
      sums[r].Load(biases ? biases : result + i * kTile);
    }
    const float* next = factors;
    for (int line = 0; line < summed.lines; ++line) {
      ptrdiff_t offset = line * summed.line_stride;
      for (int j = 0; j < summed.columns; ++j, offset += summed.column_stride, next += kTile) {
#pragma GCC unroll 6
        for (int r = 0; r < kAtOnce; ++r) sums[r].AddProduct(origins[r][offset], next);
      }
    }
#pragma GCC unroll 6
    for (int r = 0; r < kAtOnce; ++r) {
      if (biases) sums[r].Rectify();
      if (first + r < count) sums[r].Store(result + ptrdiff_t{first + r} * kTile);
    }
  }
}

// One row's list, as a block of the kernel meets it in one window after another.
class Walk {
 public:
  HWY_INLINE Walk(const Convolution& layer, const Room& room, const Block& block, float* memory)
      : values(room.Values(memory)),
        places(room.Places(memory)),
        starts_(room.Starts(memory) + block.y * room.line_cells + block.cell),
        windows_(Windows(layer)),
        block_(block),
        line_cells_(room.line_cells),
        step_cells_(layer.stride / room.cell_pixels),
        stride_(layer.stride),
        line_gap_(room.line_size - layer.kernel_width * layer.channels) {}

  // Calls visit(begin, end, origin) for each line of the block in the window at (y, x). The entries
  // [begin, end) of the list lie there, and meet the weights numbered `place - origin`.
  template <class Visit>
  HWY_INLINE void ForEachLine(int y, int x, Visit visit) const {
    const uint32_t* starts = starts_ + y * stride_ * line_cells_ + x * step_cells_;
    ptrdiff_t origin = y * windows_.line_stride + x * windows_.column_stride + block_.y * line_gap_;
    for (int line = 0; line < block_.lines; ++line, starts += line_cells_, origin += line_gap_) {
      visit(size_t{starts[0]}, size_t{starts[block_.cells]}, origin);
    }
  }

  const float* const values;
  const uint32_t* const places;

 private:
  const uint32_t* const starts_;
  const Grid windows_;
  const Block block_;
  const ptrdiff_t line_cells_;
  const ptrdiff_t step_cells_;
  const ptrdiff_t stride_;
  const ptrdiff_t line_gap_;
};

template <int kTile>
HWY_NOINLINE void ForwardBlock(const Walk walk, const Grid windows, const float* weights,
                               const float* biases, bool rectify, float* outputs, int filters) {
  for (int y = 0; y < windows.lines; ++y) {
    for (int x = 0; x < windows.columns; ++x, outputs += filters) {
      // With few vectors, a second set of sums hides the latency of the first.
      constexpr bool kPaired = Tile<kTile>::kVectors <= 4;
      Tile<kTile> sums, other_sums;
      sums.Load(biases ? biases : outputs);
      other_sums.Clear();
      walk.ForEachLine(y, x, [&](size_t i, size_t end, ptrdiff_t origin) HWY_ATTR {
        const auto add = [&](size_t entry, Tile<kTile>& to) HWY_ATTR {
          to.AddProduct(walk.values[entry], weights + (walk.places[entry] - origin) * kTile);
        };
        while (i < end) {
          add(i++, sums);
          if (kPaired && i < end) add(i++, other_sums);
        }
      });
      if (kPaired) sums.Add(other_sums);
      if (rectify) sums.Rectify();
      sums.Store(outputs);
    }
  }
}

template <int kTile>
HWY_NOINLINE void BackwardBlock(const Walk walk, const Grid windows, const float* weights,
                                const float* errors, int filters, float* gradient,
                                float* input_errors) {
  for (int y = 0; y < windows.lines; ++y) {
    for (int x = 0; x < windows.columns; ++x, errors += filters) {
      Tile<kTile> tile;
      tile.Load(errors);
      walk.ForEachLine(y, x, [&](size_t i, size_t end, ptrdiff_t origin) HWY_ATTR {
        for (; i < end; ++i) {
          const ptrdiff_t place = walk.places[i], weight = (place - origin) * kTile;
          if (input_errors) input_errors[place] += tile.Dot(weights + weight);
          tile.AddProductTo(walk.values[i], gradient + weight);
        }
      });
    }
  }
}

// A dense layer's weights come from memory, in an order that the processor cannot foresee. So while
// a block goes through many rows, each asks for its share of the `size` weights from `next` on.
HWY_INLINE void Prefetch(const Convolution& layer, const Rows& rows, ptrdiff_t row,
                         const float* parameters, ptrdiff_t next, ptrdiff_t size) {
  if (layer.outputs() > layer.filters || rows.count < kMinPrefetchRows) return;
  const ptrdiff_t end =
      std::min<ptrdiff_t>(next + size * (row + 1) / rows.count, layer.biases() - layer.weights);
  for (next += size * row / rows.count; next < end; next += kCacheLineBytes / sizeof(float)) {
    __builtin_prefetch(parameters + next, 0, 2);
  }
}

template <int kTile>
void ForwardTile(const Convolution& layer, const float* parameters, const Rows& rows, int filter) {
  const Room room(layer);
  const float* weights = parameters + ptrdiff_t{filter} * layer.depth();
  const float* stored = parameters + (layer.biases() - layer.weights) + filter;
  float biases[kTile];
  for (int i = 0; i < kTile; ++i) biases[i] = layer.Bias(stored[i]);
  room.ForEachBlock(layer, 0, layer.kernel_height, kForwardFloats, [&](Block block) HWY_ATTR {
    const bool first = block.first == 0, last = block.first + block.size == layer.depth();
    const ptrdiff_t next = (weights - parameters) + ptrdiff_t{block.first + block.size} * kTile;
    for (ptrdiff_t row = 0; row < rows.count; ++row) {
      Prefetch(layer, rows, row, parameters, next, kForwardFloats);
      float* memory = rows.rooms + row * rows.room_stride;
      if (room.Starts(memory)[0] != Room::kUnlisted) {
        ForwardBlock<kTile>(Walk(layer, room, block, memory), Windows(layer), weights,
                            first ? biases : nullptr, last, memory + filter, layer.filters);
      } else if constexpr (kTile <= 32) {
        if (!first) continue;
        Correlate<kTile>(rows.inputs + row * rows.input_stride, Windows(layer), Window(layer),
                         weights, biases, memory);
      }
    }
  });
}

template <int kTile>
void BackwardTile(const Convolution& layer, const float* parameters, const Rows& rows, int filter,
                  int begin, int end, float* gradient, bool accumulate) {
  const Room room(layer);
  const float* weights = parameters + ptrdiff_t{filter} * layer.depth();
  float* slopes = gradient + ptrdiff_t{filter} * layer.depth();
  room.ForEachBlock(layer, begin, end, kBackwardFloats, [&](Block block) HWY_ATTR {
    const ptrdiff_t first = ptrdiff_t{block.first} * kTile, size = ptrdiff_t{block.size} * kTile;
    if (!accumulate) std::fill_n(slopes + first, size, 0.F);
    const ptrdiff_t next = (weights - parameters) + first + size;
    for (ptrdiff_t row = 0; row < rows.count; ++row) {
      Prefetch(layer, rows, row, parameters, next, size);
      Prefetch(layer, rows, row, gradient, next, size);
      float* memory = rows.rooms + row * rows.room_stride;
      if (room.Starts(memory)[0] == Room::kUnlisted) continue;
      BackwardBlock<kTile>(Walk(layer, room, block, memory), Windows(layer), weights,
                           memory + filter, layer.filters, slopes,
                           layer.reads_image ? nullptr : rows.inputs + row * rows.input_stride);
    }
  });
  if (begin > 0) return;

  Tile<kTile> sums;
  sums.Clear();
  for (ptrdiff_t row = 0; row < rows.count; ++row) {
    float* memory = rows.rooms + row * rows.room_stride;
    for (int i = filter, size = layer.outputs(); i < size; i += layer.filters) {
      sums.AddProduct(1, memory + i);
    }
    if constexpr (kTile <= 32) {
      if (room.Starts(memory)[0] != Room::kUnlisted) continue;
      Correlate<kTile>(rows.inputs + row * rows.input_stride, Window(layer), Windows(layer), memory,
                       nullptr, slopes);
    }
  }
  float totals[kTile];
  sums.Store(totals);
  for (int i = layer.biases() - layer.weights + filter; const float total : totals) {
    const bool mirrored = layer.Bias(parameters[i]) != parameters[i];
    gradient[i] = (accumulate ? gradient[i] : 0) + (mirrored ? -total : total);
    ++i;
  }
}

}  // namespace

void ForwardRows(const Convolution& layer, const float* parameters, const Rows& rows, int index) {
  const int tile = layer.tile();
  const auto forward = tile == 16   ? ForwardTile<16>
                       : tile == 32 ? ForwardTile<32>
                                    : ForwardTile<64>;
  forward(layer, parameters, rows, index * tile);
}

void BackwardRows(const Convolution& layer, const float* parameters, const Rows& rows, int begin,
                  int end, float* gradient, bool accumulate) {
  const int tile = layer.tile();
  const auto back = tile == 16   ? BackwardTile<16>
                    : tile == 32 ? BackwardTile<32>
                                 : BackwardTile<64>;
  for (int filter = 0; filter < layer.filters; filter += tile) {
    back(layer, parameters, rows, filter, begin, end, gradient, accumulate);
  }
}

}  // namespace rlserve::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rlserve {

HWY_EXPORT(ForwardRows);
HWY_EXPORT(BackwardRows);

void Convolution::Forward(const float* parameters, const Rows& rows, int tile_index) const {
  HWY_DYNAMIC_DISPATCH(ForwardRows)(*this, parameters, rows, tile_index);
}

void Convolution::Backward(const float* parameters, const Rows& rows, int begin, int end,
                           float* gradient, bool accumulate) const {
  HWY_DYNAMIC_DISPATCH(BackwardRows)(*this, parameters, rows, begin, end, gradient, accumulate);
}

}  // namespace rlserve
#endif
