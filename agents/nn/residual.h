// A residual network over a board.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "agents/nn/floats.h"
#include "agents/nn/winograd.h"
#include "core/random.h"

namespace rlserve {

class Symbol;

// From a board's planes to a logit for each move, one for the value, and one for each cell's final
// owner. Like Network, it never changes and holds no numbers, so any threads may share it. A row's
// outputs do not depend on the other rows of its batch, to the last bit.
//
//   network.Compile(parameters, Use::kTraining, kernels);
//   const Pass pass = network.Prepare(rows, Use::kTraining, workspace);
//   ... fill pass.inputs ...
//   network.Forward(kernels, pass);
//   ... read pass.outputs, and write the loss's derivatives to pass.output_gradient ...
//   network.Backward(kernels, pass, gradient);
class ResidualNetwork {
 public:
  enum class Use : uint8_t { kEvaluation, kTraining };

  struct Shape {
    int height = 0;
    int width = 0;
    int planes = 0;
    int moves = 0;
    // Where this plane is 1, a cell adds a logit of its own to that of its move.
    int playable_plane = 0;
    std::vector<uint16_t> cell_moves;
    int blocks = 0;
    int channels = 0;
  };

  // Where a hidden layer's weights lie among the parameters, row-major.
  struct Matrix {
    int offset;
    int rows;
    int columns;
  };

  // Views of a workspace, with the rows back to back.
  struct Pass {
    int rows = 0;
    std::span<uint8_t> inputs;         // [rows, height, width, planes] of 0 or 1.
    std::span<float> outputs;          // [rows, outputs()]
    std::span<float> output_gradient;  // The same; only for training.
    float* internal = nullptr;
  };

  // INVALID_ARGUMENT unless `channels` is a multiple of 16, and RESOURCE_EXHAUSTED if it is too
  // large.
  static absl::StatusOr<ResidualNetwork> Make(Shape shape);

  const Shape& shape() const { return shape_; }
  int inputs() const { return shape_.height * shape_.width * shape_.planes; }
  // A row of outputs has the moves' logits, then the value's, then the cells'.
  int value_output() const { return shape_.moves; }
  int outputs() const { return shape_.moves + 1 + shape_.height * shape_.width; }
  int parameter_count() const { return parameter_count_; }
  std::vector<Matrix> hidden_matrices() const;

  // Every block starts as the identity, and every output as 0.
  void Initialize(std::span<float> parameters, Random& random) const;

  // Puts `parameters` in the form that the passes read. Training's form serves evaluation too.
  void Compile(std::span<const float> parameters, Use use, Floats& kernels) const;
  // Lays out a pass in `workspace`, which grows if it must. Nothing else in a pass allocates.
  Pass Prepare(int rows, Use use, Floats& workspace) const;

  void Forward(std::span<const float> kernels, const Pass& pass) const;
  // After Forward: overwrites `gradient` with that of the sum of outputs * output_gradient.
  void Backward(std::span<const float> kernels, const Pass& pass, std::span<float> gradient) const;

  // The moves' logits in an exported model, from [rows, inputs()] of float.
  Symbol Export(std::span<const float> parameters, Symbol inputs) const;

 private:
  class Passage;

  // A cell puts out its features for the dense layer, then its move's logit, then its owner's.
  static constexpr int kCellFeatures = 8;
  static constexpr int kCellMove = kCellFeatures;
  static constexpr int kCellOwner = kCellFeatures + 1;
  static constexpr int kCellOutputs = kCellFeatures + 2;
  static constexpr int kDenseUnits = 64;

  // The parameters from `weights` on are [taps][inputs][outputs], and then come the biases.
  struct Layer {
    int fan_in() const { return taps * inputs; }
    int biases() const { return weights + fan_in() * outputs; }

    int weights = 0;
    int taps = 0;
    int inputs = 0;
    int outputs = 0;
    // Places among the compiled kernels, which begin with a copy of the parameters.
    ptrdiff_t kernels = 0;
    ptrdiff_t reversed_kernels = 0;
  };

  explicit ResidualNetwork(Shape shape);

  int cells() const { return shape_.height * shape_.width; }
  // The stem's input has the planes, then one of ones, which shows where the board ends, and then
  // padding.
  int stem_channels() const { return (shape_.planes / kStrip + 1) * kStrip; }

  Shape shape_;
  Winograd winograd_;
  std::vector<Layer> convolutions_;  // The stem, and two for each block.
  Layer cell_;
  Layer dense_;  // Reads every cell's features, and then the mean of the trunk's cells.
  Layer logits_;
  int parameter_count_ = 0;
  ptrdiff_t evaluation_kernels_ = 0;
  ptrdiff_t training_kernels_ = 0;
};

}  // namespace rlserve
