// Encoders and networks in an exported model.
#include <algorithm>
#include <limits>

#include "agents/export/policy_graph.h"
#include "agents/nn/encoder.h"
#include "agents/nn/gru.h"
#include "agents/nn/network.h"
#include "agents/nn/residual.h"

namespace rlserve {
namespace {

constexpr double kLargestFloat = std::numeric_limits<float>::max();

Symbol OneHot(Symbol numbers, std::span<const double> low, std::span<const double> high) {
  std::vector<int64_t> columns;
  std::vector<double> choices;
  for (int i = 0; i < low.size(); ++i) {
    for (int choice = 0; choice <= high[i] - low[i]; ++choice) {
      columns.push_back(i);
      choices.push_back(low[i] + choice);
    }
  }
  return numbers.Columns(columns).Equals(choices);
}

// In floats, a centre is taken off in two parts. That keeps a small spread around a large mean as
// exact as in doubles.
Symbol Standardize(Symbol numbers, std::vector<double> centers, std::vector<double> factors) {
  if (RealTypeFor(numbers.dtype()) == DType::kFloat64) {
    return (numbers.Cast(DType::kFloat64) - centers) * factors;
  }
  std::vector<double> remainders;
  for (const double center : centers) remainders.push_back(center - static_cast<float>(center));
  for (double& factor : factors) factor = std::min(factor, kLargestFloat);
  return (numbers.Cast(DType::kFloat32) - centers - remainders) * factors;
}

// Writes [height, width, frames, depth], as ImageEncoder::Encode does.
Symbol EncodeImage(const Image& image, const ImageEncoder& encoder, Symbol numbers) {
  if (IsReal(numbers.dtype())) numbers = numbers.Clamp(-encoder.bound(), encoder.bound());
  numbers = numbers.Cast(DType::kFloat32);
  if (image.frames > 1) {
    numbers = numbers.Reshape({-1, image.frames, image.height * image.width, image.depth})
                  .Transpose({0, 2, 1, 3})
                  .Reshape({-1, image.size()});
  }
  const Symbol background = numbers.graph().Constant(encoder.background(), {image.size()});
  constexpr double kClip = ObservationEncoder::kClip;
  return ((numbers - background) * encoder.factor()).Clamp(-kClip, kClip);
}

// ONNX has channels first, in maps and in kernels.
Symbol Convolve(const Convolution& layer, std::span<const float> parameters, Symbol maps) {
  PolicyGraph& graph = maps.graph();
  std::vector<float> kernels;
  std::vector<float> offsets;
  for (int filter = 0; filter < layer.filters; ++filter) {
    offsets.push_back(layer.Bias(parameters[layer.biases() + filter]));
    for (int channel = 0; channel < layer.channels; ++channel) {
      for (int y = 0; y < layer.kernel_height; ++y) {
        for (int x = 0; x < layer.kernel_width; ++x) {
          kernels.push_back(parameters[layer.Weight(filter, y, x, channel)]);
        }
      }
    }
  }
  const Symbol weights = graph.Constant(
      kernels, {layer.filters, layer.channels, layer.kernel_height, layer.kernel_width});
  const Symbol biases = graph.Constant(offsets, {layer.filters});
  const std::vector<int64_t> strides(2, layer.stride);
  return maps.Apply("Conv", {weights, biases}, {{"strides", strides}}).Apply("Relu");
}

Symbol FeaturesOf(const Tower& tower, std::span<const float> parameters, Symbol pixels) {
  const Convolution& first = tower.layers().front();
  Symbol maps =
      pixels.Reshape({-1, first.height, first.width, first.channels}).Transpose({0, 3, 1, 2});
  for (const Convolution& layer : tower.layers()) maps = Convolve(layer, parameters, maps);
  return maps.Reshape({-1, tower.features()});
}

}  // namespace

Symbol ObservationEncoder::Export(const SymbolBatch& observations) const {
  const double clip = normalize_ ? kClip : kLargestFloat;
  std::vector<Symbol> parts;
  for (size_t i = 0; i < images_.size(); ++i) {
    parts.push_back(
        EncodeImage(images_[i], image_encoders_[i], observations.leaves[images_[i].leaf]));
  }
  const Scaling* scaling = scalings_.data();
  for (const int index : vectors_) {
    const Space::Leaf& leaf = space_.leaves()[index];
    Symbol part = observations.leaves[index];
    if (leaf.kind == Space::Kind::kBox) {
      std::vector<double> centers;
      std::vector<double> factors;
      for (int i = 0; i < leaf.size; ++i, ++scaling) {
        centers.push_back(scaling->center);
        factors.push_back(scaling->factor);
      }
      part = Standardize(part, std::move(centers), std::move(factors)).Clamp(-clip, clip);
    } else if (leaf.kind != Space::Kind::kMultiBinary) {
      part = OneHot(part, space_.low().subspan(leaf.offset, leaf.size),
                    space_.high().subspan(leaf.offset, leaf.size));
    }
    parts.push_back(part.Cast(DType::kFloat32));
  }
  return Join(parts);
}

Symbol Network::Export(std::span<const float> parameters, Symbol inputs) const {
  PolicyGraph& graph = inputs.graph();
  std::vector<Symbol> features;
  int pixel = 0;
  for (const Tower& tower : towers_) {
    features.push_back(FeaturesOf(tower, parameters, inputs.Columns(pixel, tower.pixels())));
    pixel += tower.pixels();
  }
  if (pixel < inputs_)
    features.push_back(pixel == 0 ? inputs : inputs.Columns(pixel, inputs_ - pixel));
  Symbol units = Join(features);
  for (const Layer& layer : layers_) {
    PolicyGraph::Shape shape = {layer.inputs, layer.outputs};
    if (layer.transposed) std::swap(shape[0], shape[1]);
    const Symbol weights =
        graph.Constant(parameters.subspan(layer.weights, layer.inputs * layer.outputs), shape);
    const Symbol biases =
        graph.Constant(parameters.subspan(layer.biases, layer.outputs), {layer.outputs});
    units = units.Apply("Gemm", {weights, biases}, {{"transB", int64_t{layer.transposed}}});
    if (&layer == &layers_.back()) break;
    units = units.Apply(activation_ == Activation::kRelu ? "Relu" : "Tanh");
  }
  return units;
}

// Plain operators, since more runtimes have those than GRU with `linear_before_reset`.
Symbol Gru::Export(std::span<const float> parameters, Symbol inputs, Symbol state) const {
  PolicyGraph& graph = inputs.graph();
  const int64_t units = size(), gates = drive_.outputs();
  const Symbol drives = drive_.Export(parameters, inputs);
  const Symbol echoes = state.Apply(
      "Gemm", {graph.Constant(parameters.subspan(weights(), units * gates), {units, gates}),
               graph.Constant(parameters.subspan(biases(), gates), {gates})});
  const Symbol opened = (drives + echoes).Columns(0, 2 * units).Apply("Sigmoid");
  const Symbol candidate = (drives.Columns(2 * units, units) +
                            opened.Columns(0, units) * echoes.Columns(2 * units, units))
                               .Apply("Tanh");
  return candidate + opened.Columns(units, units) * (state - candidate);
}

Symbol ResidualNetwork::Export(std::span<const float> parameters, Symbol inputs) const {
  PolicyGraph& graph = inputs.graph();
  const auto weights = [&](const Layer& layer) {
    return parameters.subspan(layer.weights, layer.biases() - layer.weights);
  };
  const auto biases = [&](const Layer& layer) {
    return graph.Constant(parameters.subspan(layer.biases(), layer.outputs), {layer.outputs});
  };
  const auto convolve = [&](const Layer& layer, Symbol maps) {
    const Symbol kernels = graph.Constant(weights(layer), {3, 3, layer.inputs, layer.outputs});
    return maps.Apply("Conv", {kernels.Transpose({3, 2, 0, 1}), biases(layer)},
                      {{"pads", std::vector<int64_t>(4, 1)}});
  };
  const auto connect = [&](const Layer& layer, Symbol units) {
    return units.Apply(
        "Gemm", {graph.Constant(weights(layer), {layer.inputs, layer.outputs}), biases(layer)});
  };

  const Symbol planes = inputs.Reshape({-1, shape_.planes});
  const Symbol playable = planes.Columns(shape_.playable_plane, 1);
  Symbol maps = Join({planes, playable * 0.0 + 1.0})
                    .Reshape({-1, shape_.height, shape_.width, shape_.planes + 1})
                    .Transpose({0, 3, 1, 2});
  maps = convolve(convolutions_[0], maps).Apply("Relu");
  for (size_t i = 1; i < convolutions_.size(); i += 2) {
    const Symbol inner = convolve(convolutions_[i], maps).Apply("Relu");
    maps = (maps + convolve(convolutions_[i + 1], inner)).Apply("Relu");
  }

  const Symbol of_cells =
      connect(cell_, maps.Transpose({0, 2, 3, 1}).Reshape({-1, shape_.channels}));
  const Symbol features =
      Join({of_cells.Columns(0, kCellFeatures).Apply("Relu").Reshape({-1, cells() * kCellFeatures}),
            maps.Apply("GlobalAveragePool").Reshape({-1, shape_.channels})});
  const Symbol logits = connect(logits_, connect(dense_, features).Apply("Relu"));
  std::vector<float> moves_of_cells(static_cast<size_t>(cells()) * shape_.moves);
  for (int cell = 0; cell < cells(); ++cell) {
    moves_of_cells[cell * shape_.moves + shape_.cell_moves[cell]] = 1;
  }
  return logits.Columns(0, shape_.moves) +
         (of_cells.Columns(kCellMove, 1) * playable)
             .Reshape({-1, cells()})
             .Apply("MatMul", {graph.Constant(moves_of_cells, {cells(), shape_.moves})});
}

}  // namespace rlserve
