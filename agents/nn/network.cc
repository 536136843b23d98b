#include "agents/nn/network.h"

#include <algorithm>
#include <cmath>
#include <memory>
#include <utility>

#include "agents/nn/elementwise.h"
#include "agents/nn/floats.h"
#include "agents/nn/matrix.h"
#include "core/limits.h"
#include "core/status.h"
#include "core/team.h"

namespace rlserve {
namespace {

constexpr size_t kLineFloats = kCacheLineBytes / sizeof(float);
// With fewer rows, transposing the weights costs more than it saves.
constexpr int kMinPanelRows = 4;
// With fewer multiplications, another thread costs more than it saves.
constexpr int64_t kMinSharedProducts = 1 << 20;
// Each shard of a pass reads all the weights, so it needs rows enough to pay for that.
constexpr int kMinShardRows = 32;
constexpr int kShardRows = 128;

// The room for a matrix, in whole cache lines so that the next one is aligned too.
size_t Room(size_t rows, size_t width) {
  return (rows * width + kLineFloats - 1) / kLineFloats * kLineFloats;
}

}  // namespace

absl::Status AdmitNetwork(int64_t parameters, Allowance allowance, int64_t reserved) {
  const auto count = static_cast<double>(parameters);
  RETURN_IF_ERROR(allowance.limits().Check(&Limits::network_parameters, count,
                                           "the number of parameters of its network"));
  return allowance.Reserve(kBytesPerParameter * static_cast<double>(parameters - reserved),
                           absl::StrCat("a network of ", parameters, " parameters"));
}

absl::StatusOr<Network> Network::Make(const Shape& shape, Allowance allowance) {
  if (shape.hidden.size() > kMaxHiddenLayers) {
    return TooLarge("a network has at most ", kMaxHiddenLayers, " hidden layers, not ",
                    shape.hidden.size());
  }
  Network network;
  network.activation_ = shape.activation;
  network.inputs_ = shape.inputs;
  // Checking on the way keeps the offsets within an int.
  const int64_t most = allowance.limits().network_parameters;
  int64_t count = 0;
  int features = shape.inputs;
  for (const Image& image : shape.images) {
    const Tower& tower = network.towers_.emplace_back(image, static_cast<int>(count));
    features += tower.features() - tower.pixels();
    count = tower.end_parameter();
    if (count > most) return AdmitNetwork(count, allowance);
  }
  for (size_t i = 0; i <= shape.hidden.size(); ++i) {
    const bool hidden = i < shape.hidden.size();
    const int inputs = i == 0 ? features : shape.hidden[i - 1];
    const int outputs = hidden ? shape.hidden[i] : shape.outputs;
    if (inputs < 1 || outputs < 1) return Invalid("every layer of a network needs a unit");
    const int64_t biases = count + int64_t{inputs} * outputs;
    if (biases + outputs > most) return AdmitNetwork(biases + outputs, allowance);
    // Products are vectorised along the axis that is stored last.
    const bool transposed = outputs < kLineFloats && outputs < inputs;
    network.layers_.push_back(
        {inputs, outputs, static_cast<int>(count), static_cast<int>(biases), transposed});
    count = biases + outputs;
    if (hidden) {
      network.hidden_units_ += outputs;
      network.widest_hidden_ = std::max(network.widest_hidden_, outputs);
    }
  }
  RETURN_IF_ERROR(AdmitNetwork(count, allowance));
  return network;
}

void Network::Initialize(std::span<float> parameters, Random& random, double output_gain,
                         double hidden_gain) const {
  for (const Tower& tower : towers_) tower.Initialize(parameters, random);
  for (const Layer& layer : layers_) {
    const double gain = &layer == &layers_.back() ? output_gain : hidden_gain;
    const double bound = gain / std::sqrt(layer.inputs);
    for (int i = layer.weights; i < layer.biases + layer.outputs; ++i) {
      parameters[i] = static_cast<float>(random.Uniform(-bound, bound));
    }
  }
}

int64_t Network::floats_per_row() const {
  int64_t floats = inputs() + 2 * int64_t{outputs()} + hidden_units_ + 2 * int64_t{widest_hidden_};
  for (const Tower& tower : towers_) floats += tower.WorkspaceFloats(1);
  return floats + (towers_.empty() ? 0 : 2 * layers_.front().inputs);
}

// After the three public matrices come the towers' workspaces, the features and their gradient, if
// there are any. From `internal` on come each hidden layer's outputs, two matrices for the gradient
// that Backward passes from layer to layer, and a panel.
Pass Network::Prepare(int rows, std::vector<float>& workspace, Team* team) const {
  size_t towers = towers_.empty() ? 0 : 2 * Room(rows, layers_.front().inputs);
  for (const Tower& tower : towers_) towers += tower.WorkspaceFloats(rows);
  const size_t dense =
      inputs() + 2 * size_t(outputs()) + hidden_units_ + 2 * size_t(widest_hidden_);
  const size_t padding = (layers_.size() + 5) * kLineFloats;
  const size_t panel =
      rows < kMinPanelRows ? 0 : Room(std::max(widest_hidden_, outputs()), Product::kPanelColumns);
  const size_t size = towers + rows * dense + padding + panel;
  if (workspace.size() < size) workspace.resize(size);

  void* start = workspace.data();
  size_t bytes = size * sizeof(float);
  auto* next = static_cast<float*>(std::align(kCacheLineBytes, 0, start, bytes));
  const auto take = [&](size_t width) {
    return std::span(std::exchange(next, next + Room(rows, width)), rows * width);
  };
  return {rows, take(inputs()), take(outputs()), take(outputs()), next + towers, team};
}

float* Network::Features(const Pass& pass) const {
  if (towers_.empty()) return pass.inputs.data();
  return pass.internal - 2 * Room(pass.rows, layers_.front().inputs);
}

float* Network::FeatureGradient(const Pass& pass) const {
  return pass.internal - Room(pass.rows, layers_.front().inputs);
}

template <class Visit, class Finish>
void Network::ForEachTower(const Pass& pass, Visit visit, Finish finish) const {
  if (towers_.empty() || pass.rows == 0) return;
  float* workspace = Features(pass);
  int pixel = 0, feature = 0;
  for (const Tower& tower : towers_) {
    workspace -= tower.WorkspaceFloats(pass.rows);
    visit(tower, Tower::Pass{.rows = pass.rows,
                             .pixels = &pass.inputs[pixel],
                             .pixel_stride = inputs_,
                             .features = Features(pass) + feature,
                             .feature_gradient = FeatureGradient(pass) + feature,
                             .feature_stride = layers_.front().inputs,
                             .workspace = workspace,
                             .team = pass.team});
    pixel += tower.pixels();
    feature += tower.features();
  }
  for (size_t row = 0; row < pass.rows; ++row) {
    finish(row * inputs_ + pixel, row * layers_.front().inputs + feature, inputs_ - pixel);
  }
}

void Network::Forward(std::span<const float> parameters, const Pass& pass) const {
  ForEachTower(
      pass, [&](const Tower& tower, const Tower::Pass& part) { tower.Forward(parameters, part); },
      [&](size_t input, size_t feature, int count) {
        std::copy_n(pass.inputs.data() + input, count, Features(pass) + feature);
      });
  const int64_t products = int64_t{pass.rows} * (parameter_count() - layers_.front().weights);
  const bool shared = pass.rows >= 2 * kMinShardRows && products >= kMinSharedProducts;
  const int shards = shared ? std::max(2, pass.rows / kShardRows) : 1;
  RunShards(pass.team, shards, [&](int64_t shard) {
    const size_t first = pass.rows * shard / shards;
    const auto rows = static_cast<int>(pass.rows * (shard + 1) / shards - first);
    const float* inputs = Features(pass) + first * layers_.front().inputs;
    float* next = pass.internal;
    for (const Layer& layer : layers_) {
      const bool hidden = &layer != &layers_.back();
      float* const outputs = (hidden ? next : pass.outputs.data()) + first * layer.outputs;
      Multiply({.rows = rows,
                .columns = layer.outputs,
                .depth = layer.inputs,
                .left = inputs,
                .left_row_stride = layer.inputs,
                .left_depth_stride = 1,
                .right = &parameters[layer.weights],
                .right_transposed = layer.transposed,
                .result = outputs,
                .biases = &parameters[layer.biases],
                .rectify = hidden && activation_ == Activation::kRelu});
      if (!hidden) break;
      if (activation_ == Activation::kTanh) ApplyTanh({outputs, size_t(rows) * layer.outputs});
      inputs = outputs;
      next += Room(pass.rows, layer.outputs);
    }
  });
}

void Network::Backward(std::span<const float> parameters, const Pass& pass,
                       std::span<float> gradient, std::span<float> input_gradient) const {
  if (pass.rows == 0) return std::fill(gradient.begin(), gradient.end(), 0.F);
  float* activations = pass.internal;
  for (const Layer& layer : layers().subspan(1)) activations += Room(pass.rows, layer.inputs);
  const size_t room = Room(pass.rows, widest_hidden_);
  float* const spare[] = {activations, activations + room};
  float* const panel = pass.rows < kMinPanelRows ? nullptr : activations + 2 * room;

  // result[i][j] = the sum over rows of first[row][i] * second[row][j].
  const auto sum_over_rows = [&](const float* first, int first_width, int first_stride,
                                 const float* second, int second_width, int result) {
    if (gradient.empty()) return;
    Multiply({.rows = first_width,
              .columns = second_width,
              .depth = pass.rows,
              .left = first,
              .left_row_stride = 1,
              .left_depth_stride = first_stride,
              .right = second,
              .result = &gradient[result]});
  };
  float* first_errors = input_gradient.empty() ? nullptr : input_gradient.data();
  if (!towers_.empty()) first_errors = FeatureGradient(pass);
  const float* errors = pass.output_gradient.data();
  for (size_t i = layers_.size(); i-- > 0;) {
    const Layer& layer = layers_[i];
    if (i > 0) activations -= Room(pass.rows, layer.inputs);
    const float* inputs = i > 0 ? activations : Features(pass);
    const auto to_parameters = [&] {
      if (layer.transposed) {
        sum_over_rows(errors, layer.outputs, layer.outputs, inputs, layer.inputs, layer.weights);
      } else {
        sum_over_rows(inputs, layer.inputs, layer.inputs, errors, layer.outputs, layer.weights);
      }
      static constexpr float kOne = 1;  // A bias is the weight of an input that is always 1.
      sum_over_rows(&kOne, 1, 0, errors, layer.outputs, layer.biases);
    };
    float* const earlier_errors = i > 0 ? spare[i % 2] : first_errors;
    const auto to_inputs = [&] {
      Multiply({.rows = pass.rows,
                .columns = layer.inputs,
                .depth = layer.outputs,
                .left = errors,
                .left_row_stride = layer.outputs,
                .left_depth_stride = 1,
                .right = &parameters[layer.weights],
                .right_transposed = !layer.transposed,
                .panel = panel,
                .result = earlier_errors,
                .gate = i > 0 && activation_ == Activation::kRelu ? inputs : nullptr});
      if (i == 0 || activation_ != Activation::kTanh) return;
      const size_t size = size_t(pass.rows) * layer.inputs;
      BackThroughTanh({inputs, size}, {earlier_errors, size});
    };
    const bool shared = int64_t{pass.rows} * layer.inputs * layer.outputs >= kMinSharedProducts;
    RunShards(shared ? pass.team : nullptr, earlier_errors == nullptr ? 1 : 2,
              [&](int side) { side == 0 ? to_parameters() : to_inputs(); });
    errors = earlier_errors;
  }
  ForEachTower(
      pass,
      [&](const Tower& tower, const Tower::Pass& part) {
        if (!gradient.empty()) tower.Backward(parameters, part, gradient);
      },
      [&](size_t input, size_t feature, int count) {
        if (input_gradient.empty()) return;
        std::copy_n(first_errors + feature, count, input_gradient.data() + input);
      });
}

}  // namespace rlserve
