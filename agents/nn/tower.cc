#include "agents/nn/tower.h"

#include <algorithm>
#include <cmath>

#include "agents/nn/floats.h"
#include "core/team.h"

namespace rlserve {
namespace {

constexpr int kMaxLastPixels = 256;
// This many rows go through all layers together, so that their outputs stay in the cache.
constexpr int kGroupRows = 4;
constexpr int kMaxShards = 8;
constexpr int64_t kMinShardProducts = 1 << 23;

}  // namespace

Tower::Tower(const Image& image, int first_parameter) {
  int height = image.height, width = image.width, channels = image.channels();
  const auto add = [&](int kernel_height, int kernel_width, int stride, int filters) {
    const int weights = layers_.empty() ? first_parameter : end_parameter();
    const Convolution& layer =
        layers_.emplace_back(Convolution{height, width, channels, kernel_height, kernel_width,
                                         stride, filters, layers_.empty(), image.large(), weights});
    rooms_.push_back(rooms_.back() + layer.room());
    products_per_row_ += int64_t{layer.outputs()} * layer.depth();
    height = layer.output_height(), width = layer.output_width(), channels = filters;
  };
  if (image.large()) {
    // A kernel grows by what its stride would leave over, so that it reaches the last pixel.
    add(8 + height % 4, 8 + width % 4, 4, 32);
    add(4 + height % 2, 4 + width % 2, 2, 64);
    add(3, 3, 1, 64);
  } else {
    add(3, 3, 1, 16);
  }
  // These kernels reach the last pixel of a side of either parity.
  const auto kernel = [](int side) { return std::min(side, 4 - side % 2); };
  while (height * width > kMaxLastPixels) {
    add(kernel(height), kernel(width), 2, image.large() ? 64 : 32);
  }
  add(height, width, 1, image.large() ? 512 : 128);
  layers_.back().keeps_zeros = false;
}

int Tower::Shards(int rows) const {
  const int64_t most =
      std::min<int64_t>(rows / kGroupRows, rows * products_per_row_ / kMinShardProducts);
  return static_cast<int>(std::clamp<int64_t>(most, 1, kMaxShards));
}

// After the rows comes a gradient of the shared parameters for each shard but the first.
int64_t Tower::WorkspaceFloats(int rows) const {
  return rows * rooms_.back() + int64_t{Shards(rows) - 1} * shared_parameters();
}

void Tower::Initialize(std::span<float> parameters, Random& random) const {
  for (const Convolution& layer : layers_) {
    const double bound = std::sqrt(6.0 / layer.depth());
    for (int i = layer.weights; i < layer.biases(); ++i) {
      parameters[i] = static_cast<float>(random.Uniform(-bound, bound));
    }
    std::fill_n(&parameters[layer.biases()], layer.filters, 0.F);
  }
}

Convolution::Rows Tower::RowsOf(size_t layer, const Pass& pass, int begin, int end) const {
  float* const row = pass.workspace + begin * rooms_.back();
  return {.count = end - begin,
          .inputs = layer == 0 ? pass.pixels + begin * pass.pixel_stride : row + rooms_[layer - 1],
          .input_stride = layer == 0 ? pass.pixel_stride : rooms_.back(),
          .rooms = row + rooms_[layer],
          .room_stride = rooms_.back()};
}

template <class Visit>
void Tower::ForEachGroup(const Pass& pass, Visit visit) const {
  const int shards = Shards(pass.rows);
  RunShards(pass.team, shards, [&](int shard) {
    const int first = pass.rows * shard / shards, end = pass.rows * (shard + 1) / shards;
    for (int begin = first; begin < end; begin += kGroupRows) {
      visit(shard, begin == first, begin, std::min(begin + kGroupRows, end));
    }
  });
}

// The last layer has nearly all the weights. So that each is read once, it takes all rows together
// and is cut along its weights instead.
void Tower::Forward(std::span<const float> parameters, const Pass& pass) const {
  const Convolution& last = layers_.back();
  ForEachGroup(pass, [&](int /*shard*/, bool /*first*/, int begin, int end) {
    for (size_t i = 0; i < layers_.size(); ++i) {
      const Convolution& layer = layers_[i];
      const Convolution::Rows rows = RowsOf(i, pass, begin, end);
      layer.ListInputs(rows);
      if (&layer != &last) layer.Forward(&parameters[layer.weights], rows, 0);
    }
  });
  const Convolution::Rows rows = RowsOf(layers_.size() - 1, pass, 0, pass.rows);
  RunShards(Shards(pass.rows) > 1 ? pass.team : nullptr, last.filters / last.tile(),
            [&](int tile) { last.Forward(&parameters[last.weights], rows, tile); });
  for (ptrdiff_t row = 0; row < pass.rows; ++row) {
    std::copy_n(rows.rooms + row * rows.room_stride, features(),
                pass.features + row * pass.feature_stride);
  }
}

// Each layer's outputs give way to their derivatives: the lists hold all that is needed of them.
void Tower::Backward(std::span<const float> parameters, const Pass& pass,
                     std::span<float> gradient) const {
  const auto clear_inputs = [](const Convolution& layer, const Convolution::Rows& rows) {
    for (ptrdiff_t row = 0; row < rows.count && !layer.reads_image; ++row) {
      std::fill_n(rows.inputs + row * rows.input_stride, layer.inputs(), 0.F);
    }
  };
  const Convolution& last = layers_.back();
  const Convolution::Rows all = RowsOf(layers_.size() - 1, pass, 0, pass.rows);
  for (ptrdiff_t row = 0; row < pass.rows; ++row) {
    const float* outputs = pass.features + row * pass.feature_stride;
    std::transform(outputs, outputs + features(), pass.feature_gradient + row * pass.feature_stride,
                   all.rooms + row * all.room_stride,
                   [](float output, float slope) { return output == 0 ? 0 : slope; });
  }
  clear_inputs(last, all);
  const int shards = Shards(pass.rows);
  RunShards(shards > 1 ? pass.team : nullptr, last.kernel_height, [&](int line) {
    last.Backward(&parameters[last.weights], all, line, line + 1, &gradient[last.weights], false);
  });

  const size_t size = shared_parameters();
  const int first_parameter = layers_.front().weights;
  const auto gradient_of = [&](int shard) {
    if (shard == 0) return gradient.subspan(first_parameter, size);
    return std::span(pass.workspace + pass.rows * rooms_.back() + (shard - 1) * size, size);
  };
  ForEachGroup(pass, [&](int shard, bool first, int begin, int end) {
    for (size_t i = layers_.size() - 1; i-- > 0;) {
      const Convolution& layer = layers_[i];
      const Convolution::Rows rows = RowsOf(i, pass, begin, end);
      clear_inputs(layer, rows);
      layer.Backward(&parameters[layer.weights], rows, 0, layer.kernel_height,
                     &gradient_of(shard)[layer.weights - first_parameter], !first);
    }
  });
  for (int shard = 1; shard < shards; ++shard) Blend(1, gradient_of(0), 1, gradient_of(shard));
}

}  // namespace rlserve
