// A batch's way through a residual network, and back.
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>

#include "agents/nn/matrix.h"
#include "agents/nn/residual.h"

namespace rlserve {
namespace {

// Rows pass through all the convolutions a group at a time. A larger group reads the kernels less
// often, and a smaller one stays in a nearer cache.
constexpr int kEvaluationTiles = 24;
constexpr int kTrainingTiles = 32;
constexpr int kDenseRows = 30;
static_assert(kDenseRows < Product::kMinOneDnnSide,
              "a position's bits must not depend on its batch");

// Equal rows of floats in a workspace. With a stride of 0, all rows share one place.
struct Rows {
  float* operator[](ptrdiff_t row) const { return first + row * stride; }

  float* first = nullptr;
  ptrdiff_t stride = 0;
};

void SumRows(const float* matrix, int rows, int columns, float* sums) {
  std::fill_n(sums, columns, 0);
  for (int row = 0; row < rows; ++row, matrix += columns) {
    for (int column = 0; column < columns; ++column) sums[column] += matrix[column];
  }
}

}  // namespace

class ResidualNetwork::Passage {
 public:
  // Without a `workspace`, it only counts floats().
  Passage(const ResidualNetwork& network, int rows, bool training, float* workspace,
          const float* kernels = nullptr)
      : network_(network),
        shape_(network.shape_),
        winograd_(network.winograd_),
        kernels_(kernels),
        training_(training),
        workspace_(workspace) {
    const int most =
        std::max(1, (training ? kTrainingTiles : kEvaluationTiles) / winograd_.tiles());
    const int groups = std::max(1, (rows + most - 1) / most);
    group_ = (rows + groups - 1) / groups;
    // The floats must not shrink as the rows grow, or a smaller batch might allocate.
    const int group = std::min(rows, most);
    const ptrdiff_t map = ptrdiff_t{cells_} * channels_;

    pass_.rows = rows;
    pass_.internal = workspace;
    float* const inputs = Take(rows, network.inputs() / sizeof(float) + 1).first;
    float* const outputs = Take(rows, network.outputs()).first;
    float* const output_gradient = Take(training ? rows : 0, network.outputs()).first;
    if (workspace) {
      const size_t count = rows;
      pass_.inputs = {reinterpret_cast<uint8_t*>(inputs), count * network.inputs()};
      pass_.outputs = {outputs, count * network.outputs()};
      pass_.output_gradient = {output_gradient, training ? pass_.outputs.size() : 0};
    }
    scratch_ = Take(1, winograd_.scratch_floats()).first;
    planes_ = Take(cells_, network.stem_channels()).first;
    inner_ = Take(1, map).first;
    spread_ = Take(group, winograd_.spread_floats());
    trunk_ = Take(group, map);
    of_cells_ = Take(training ? rows : 1, ptrdiff_t{cells_} * kCellOutputs);
    features_ = Take(rows, network.dense_.inputs);
    units_ = Take(rows, kDenseUnits);
    logits_ = Take(rows, network.logits_.outputs);
    if (!training) return;
    maps_ = Take(ptrdiff_t{rows} * (last_ + 1), map);
    cores_ = Take(group, winograd_.spread_floats());
    feature_gradient_ = Take(rows, network.dense_.inputs);
    unit_gradient_ = Take(rows, kDenseUnits);
    panel_ = Take(std::max(kDenseUnits, network.logits_.outputs), Product::kPanelColumns).first;
  }

  ptrdiff_t floats() const { return floats_; }
  const Pass& pass() const { return pass_; }

  void Forward() const {
    for (int first = 0; first < pass_.rows; first += group_) {
      ForwardThroughTrunk(first, std::min(group_, pass_.rows - first));
    }
    for (int first = 0; first < pass_.rows; first += kDenseRows) {
      ForwardThroughDenseLayers(first, std::min(kDenseRows, pass_.rows - first));
    }
  }

  void Backward(float* gradient) const {
    std::fill_n(gradient, network_.parameter_count_, 0);
    if (pass_.rows == 0) return;
    BackThroughHeads(gradient);
    for (int first = 0; first < pass_.rows; first += group_) {
      BackThroughTrunk(first, std::min(group_, pass_.rows - first), gradient);
    }
  }

 private:
  Rows Take(ptrdiff_t rows, ptrdiff_t stride) {
    float* const first = workspace_ ? workspace_ + floats_ : nullptr;
    floats_ += (rows * stride + kStrip - 1) / kStrip * kStrip;
    return {first, stride};
  }

  // What a convolution puts out for the group that begins at row `first`. Only training keeps it.
  Rows MapsOf(int layer, int first) const {
    if (training_) return {maps_[ptrdiff_t{layer} * pass_.rows + first], maps_.stride};
    return LatestOf(layer);
  }
  // A map within a block is spread as soon as it is made, so one place serves for all.
  Rows LatestOf(int layer) const { return layer % 2 == 0 ? trunk_ : Rows{inner_, 0}; }

  const uint8_t* InputsOf(ptrdiff_t row) const { return &pass_.inputs[row * network_.inputs()]; }
  bool Playable(int row, int cell) const {
    return InputsOf(row)[cell * shape_.planes + shape_.playable_plane] != 0;
  }

  const float* PlanesOf(int row) const {
    const int planes = shape_.planes;
    const int channels = network_.stem_channels();
    const uint8_t* from = InputsOf(row);
    float* to = planes_;
    std::fill_n(to, cells_ * channels, 0);
    for (int cell = 0; cell < cells_; ++cell, from += planes, to += channels) {
      std::copy_n(from, planes, to);
      to[planes] = 1;
    }
    return planes_;
  }

  void Connect(const Layer& layer, int rows, const float* inputs, bool rectify,
               float* outputs) const {
    Multiply({.rows = rows,
              .columns = layer.outputs,
              .depth = layer.inputs,
              .left = inputs,
              .left_row_stride = layer.inputs,
              .left_depth_stride = 1,
              .right = kernels_ + layer.weights,
              .result = outputs,
              .biases = kernels_ + layer.biases(),
              .rectify = rectify});
  }

  void ForwardThroughTrunk(int first, int rows) const {
    for (int i = 0; i < rows; ++i) {
      winograd_.Spread(PlanesOf(first + i), network_.stem_channels(), spread_[i], scratch_);
    }
    for (int index = 0; index <= last_; ++index) {
      const Layer& layer = network_.convolutions_[index];
      winograd_.Convolve(kernels_ + layer.kernels, layer.inputs, channels_, rows, spread_[0]);
      const bool ends_block = index > 0 && index % 2 == 0;
      for (int i = 0; i < rows; ++i) {
        float* const map = MapsOf(index, first)[i];
        winograd_.Gather(spread_[i], channels_,
                         {.skip = ends_block ? MapsOf(index - 2, first)[i] : nullptr,
                          .biases = kernels_ + layer.biases()},
                         map, scratch_);
        if (index < last_) {
          winograd_.Spread(map, channels_, spread_[i], scratch_);
        } else {
          ForwardThroughCells(first + i, map);
        }
      }
    }
  }

  void ForwardThroughCells(ptrdiff_t row, const float* map) const {
    const float* of_cell = of_cells_[0];
    Connect(network_.cell_, cells_, map, false, of_cells_[0]);
    float* const outputs = &pass_.outputs[row * network_.outputs()];
    float* features = features_[row];
    std::fill_n(outputs, shape_.moves + 1, 0);
    for (int cell = 0; cell < cells_; ++cell, of_cell += kCellOutputs, features += kCellFeatures) {
      for (int i = 0; i < kCellFeatures; ++i) features[i] = std::max(of_cell[i], 0.F);
      outputs[shape_.cell_moves[cell]] += Playable(row, cell) ? of_cell[kCellMove] : 0;
      outputs[shape_.moves + 1 + cell] = of_cell[kCellOwner];
    }
    std::fill_n(features, channels_, 0);
    AddCells(map, cells_, channels_, 1.F / cells_, features);
  }

  void ForwardThroughDenseLayers(int first, int rows) const {
    Connect(network_.dense_, rows, features_[first], true, units_[first]);
    Connect(network_.logits_, rows, units_[first], false, logits_[first]);
    for (ptrdiff_t row = first; row < first + rows; ++row) {
      float* const outputs = &pass_.outputs[row * network_.outputs()];
      for (int i = 0; i <= shape_.moves; ++i) outputs[i] += logits_[row][i];
    }
  }

  // Writes a layer's part of `gradient`, and if asked, the gradient of its rectified inputs.
  void BackThrough(const Layer& layer, int rows, const float* inputs, const float* output_gradient,
                   float* input_gradient, float* gradient) const {
    Multiply({.rows = layer.inputs,
              .columns = layer.outputs,
              .depth = rows,
              .left = inputs,
              .left_row_stride = 1,
              .left_depth_stride = layer.inputs,
              .right = output_gradient,
              .result = gradient + layer.weights});
    SumRows(output_gradient, rows, layer.outputs, gradient + layer.biases());
    if (!input_gradient) return;
    Multiply({.rows = rows,
              .columns = layer.inputs,
              .depth = layer.outputs,
              .left = output_gradient,
              .left_row_stride = layer.outputs,
              .left_depth_stride = 1,
              .right = kernels_ + layer.weights,
              .right_transposed = true,
              .panel = panel_,
              .result = input_gradient,
              .gate = inputs});
  }

  // Leaves gradients in `logits_` and `of_cells_`.
  void BackThroughHeads(float* gradient) const {
    const int rows = pass_.rows;
    const Rows given = {pass_.output_gradient.data(), network_.outputs()};
    for (int row = 0; row < rows; ++row) std::copy_n(given[row], shape_.moves + 1, logits_[row]);
    BackThrough(network_.logits_, rows, units_[0], logits_[0], unit_gradient_[0], gradient);
    BackThrough(network_.dense_, rows, features_[0], unit_gradient_[0], feature_gradient_[0],
                gradient);
    for (int row = 0; row < rows; ++row) {
      float* of_cell = of_cells_[row];
      for (int cell = 0; cell < cells_; ++cell, of_cell += kCellOutputs) {
        std::copy_n(&feature_gradient_[row][cell * kCellFeatures], kCellFeatures, of_cell);
        of_cell[kCellMove] = Playable(row, cell) ? given[row][shape_.cell_moves[cell]] : 0;
        of_cell[kCellOwner] = given[row][shape_.moves + 1 + cell];
      }
    }
    BackThrough(network_.cell_, rows * cells_, MapsOf(last_, 0)[0], of_cells_[0], nullptr,
                gradient);
  }

  void BackThroughCells(int row, float* map_gradient) const {
    float* const mean_gradient = &feature_gradient_[row][cells_ * kCellFeatures];
    for (float& share : std::span(mean_gradient, channels_)) share /= cells_;
    Multiply({.rows = cells_,
              .columns = channels_,
              .depth = kCellOutputs,
              .left = of_cells_[row],
              .left_row_stride = kCellOutputs,
              .left_depth_stride = 1,
              .right = kernels_ + network_.cell_.reversed_kernels,
              .result = map_gradient,
              .biases = mean_gradient,
              .gate = MapsOf(last_, row)[0]});
  }

  // LatestOf(layer) has the gradient of that layer's sums.
  void BackThroughTrunk(int first, int rows, float* gradient) const {
    for (int index = last_; index >= 0; --index) {
      const Layer& layer = network_.convolutions_[index];
      for (int i = 0; i < rows; ++i) {
        float* const map = LatestOf(index)[i];
        if (index == last_) {
          BackThroughCells(first + i, map);
        } else {
          winograd_.Gather(
              spread_[i], channels_,
              {.skip = index % 2 == 0 ? map : nullptr, .gate = MapsOf(index, first)[i]}, map,
              scratch_);
        }
        AddCells(map, cells_, channels_, 1, gradient + layer.biases());
        winograd_.Spread(map, channels_, spread_[i], scratch_);
        if (index > 0) {
          winograd_.SpreadCores(MapsOf(index - 1, first)[i], channels_, cores_[i], scratch_);
        } else {
          winograd_.SpreadCores(PlanesOf(first + i), network_.stem_channels(), cores_[i], scratch_);
        }
      }
      winograd_.AddGradient(cores_[0], spread_[0], layer.inputs, channels_, rows,
                            gradient + layer.weights, scratch_);
      if (index == 0) break;
      winograd_.Convolve(kernels_ + layer.reversed_kernels, channels_, channels_, rows, spread_[0]);
    }
  }

  const ResidualNetwork& network_;
  const Shape& shape_;
  const Winograd& winograd_;
  const int cells_ = network_.cells();
  const int channels_ = shape_.channels;
  const int last_ = 2 * shape_.blocks;  // Of the convolutions.
  const float* const kernels_;
  const bool training_;
  float* const workspace_;
  ptrdiff_t floats_ = 0;
  int group_ = 0;

  Pass pass_;
  float* scratch_ = nullptr;
  float* panel_ = nullptr;
  // For one row.
  float* planes_ = nullptr;
  float* inner_ = nullptr;
  // For a group.
  Rows spread_, cores_, trunk_;
  // For the batch.
  Rows maps_, of_cells_, features_, units_, logits_, feature_gradient_, unit_gradient_;
};

ResidualNetwork::Pass ResidualNetwork::Prepare(int rows, Use use, Floats& workspace) const {
  const bool training = use == Use::kTraining;
  const size_t floats = Passage(*this, rows, training, nullptr).floats();
  if (workspace.size() < floats) workspace.resize(floats);
  return Passage(*this, rows, training, workspace.data()).pass();
}

void ResidualNetwork::Forward(std::span<const float> kernels, const Pass& pass) const {
  Passage(*this, pass.rows, !pass.output_gradient.empty(), pass.internal, kernels.data()).Forward();
}

void ResidualNetwork::Backward(std::span<const float> kernels, const Pass& pass,
                               std::span<float> gradient) const {
  Passage(*this, pass.rows, true, pass.internal, kernels.data()).Backward(gradient.data());
}

}  // namespace rlserve
