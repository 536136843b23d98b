#include "agents/nn/residual.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/status.h"

namespace rlserve {

absl::StatusOr<ResidualNetwork> ResidualNetwork::Make(Shape shape) {
  if (shape.channels < kStrip || shape.channels % kStrip != 0) {
    return Invalid("channels is ", shape.channels, ", but must be a positive multiple of ", kStrip);
  }
  if (shape.blocks < 0) {
    return Invalid("blocks is ", shape.blocks, ", but must be 0 or more");
  }
  const int64_t cells = int64_t{shape.height} * shape.width;
  if (shape.height < 1 || shape.width < 1 || shape.playable_plane < 0 ||
      shape.playable_plane >= shape.planes || std::ssize(shape.cell_moves) != cells ||
      std::ranges::max(shape.cell_moves) >= shape.moves) {
    return Invalid(
        "a board needs cells, a move for each of them, and a plane that shows which are playable");
  }
  // Compiled for training, the weights of this many take 1.3 GB.
  constexpr int kMaxWeights = 1 << 24;
  const double channels = shape.channels;
  const double weights =
      9 * channels * (shape.planes + 2 * channels * shape.blocks) +
      kDenseUnits * (static_cast<double>(cells) * kCellFeatures + channels + shape.moves);
  constexpr int kMaxChannels = 1024;
  if (weights > kMaxWeights || std::max(shape.channels, shape.planes) > kMaxChannels) {
    return TooLarge("a network of ", shape.blocks, " blocks and ", shape.channels,
                    " channels is too large: the most is ", kMaxChannels, " channels and ",
                    kMaxWeights, " weights");
  }
  return ResidualNetwork(std::move(shape));
}

ResidualNetwork::ResidualNetwork(Shape shape)
    : shape_(std::move(shape)),
      winograd_(shape_.height, shape_.width, std::max(shape_.channels, stem_channels())) {
  const int channels = shape_.channels;
  const auto add = [&](int taps, int inputs, int outputs) {
    const Layer layer = {parameter_count_, taps, inputs, outputs};
    parameter_count_ = layer.biases() + outputs;
    return layer;
  };
  convolutions_.push_back(add(9, shape_.planes + 1, channels));
  for (int i = 0; i < 2 * shape_.blocks; ++i) convolutions_.push_back(add(9, channels, channels));
  cell_ = add(1, channels, kCellOutputs);
  dense_ = add(1, cells() * kCellFeatures + channels, kDenseUnits);
  logits_ = add(1, kDenseUnits, shape_.moves + 1);

  ptrdiff_t end = ptrdiff_t{parameter_count_ / kStrip + 1} * kStrip;
  const auto place = [&](const Layer& layer, ptrdiff_t points) {
    return std::exchange(end, end + points * MatrixStride(layer.inputs, layer.outputs));
  };
  for (Layer& layer : convolutions_) layer.kernels = place(layer, winograd_.points());
  evaluation_kernels_ = end;
  for (Layer& layer : std::span(convolutions_).subspan(1)) {
    layer.reversed_kernels = place(layer, winograd_.points());
  }
  cell_.reversed_kernels = place(cell_, 1);
  training_kernels_ = end;
}

std::vector<ResidualNetwork::Matrix> ResidualNetwork::hidden_matrices() const {
  std::vector<Matrix> matrices;
  for (const Layer& layer : std::span(convolutions_).subspan(1)) {
    matrices.push_back({layer.weights, layer.fan_in(), layer.outputs});
  }
  matrices.push_back({dense_.weights, dense_.fan_in(), dense_.outputs});
  return matrices;
}

void ResidualNetwork::Initialize(std::span<float> parameters, Random& random) const {
  std::ranges::fill(parameters, 0);
  // He et al. (2015), for the first `units` of a layer.
  const auto draw = [&](const Layer& layer, int units) {
    const double deviation = std::sqrt(2.0 / layer.fan_in());
    for (int row = layer.weights; row < layer.biases(); row += layer.outputs) {
      for (float& weight : parameters.subspan(row, units)) {
        weight = static_cast<float>(deviation * random.Normal());
      }
    }
  };
  draw(convolutions_[0], shape_.channels);
  for (size_t i = 1; i < convolutions_.size(); i += 2) draw(convolutions_[i], shape_.channels);
  draw(cell_, kCellFeatures);
  draw(dense_, kDenseUnits);
}

void ResidualNetwork::Compile(std::span<const float> parameters, Use use, Floats& kernels) const {
  const ptrdiff_t end = use == Use::kTraining ? training_kernels_ : evaluation_kernels_;
  kernels.resize(end + winograd_.scratch_floats());
  std::ranges::copy(parameters, kernels.begin());
  const auto compile = [&](const Layer& layer, bool reversed) {
    winograd_.Compile(&parameters[layer.weights], layer.inputs, layer.outputs, reversed,
                      &kernels[reversed ? layer.reversed_kernels : layer.kernels], &kernels[end]);
  };
  for (const Layer& layer : convolutions_) compile(layer, false);
  if (use != Use::kTraining) return;
  for (const Layer& layer : std::span(convolutions_).subspan(1)) compile(layer, true);
  float* transposed = &kernels[cell_.reversed_kernels];
  for (int output = 0; output < kCellOutputs; ++output) {
    for (int input = 0; input < cell_.inputs; ++input) {
      *transposed++ = parameters[cell_.weights + input * kCellOutputs + output];
    }
  }
}

}  // namespace rlserve
