// Neural networks.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "agents/nn/tower.h"
#include "core/allowance.h"
#include "core/random.h"

namespace rlserve {

class Symbol;

enum class Activation : uint8_t { kRelu, kTanh };

// One batch on its way through a network: views of a workspace, with the rows back to back.
struct Pass {
  int rows = 0;
  std::span<float> inputs;           // The caller fills these before Forward,
  std::span<float> outputs;          // which fills these.
  std::span<float> output_gradient;  // The caller fills these before Backward.
  float* internal = nullptr;
  Team* team = nullptr;
};

// The shape of a multilayer perceptron with a linear last layer. Each image among its inputs goes
// through a Tower first, and the dense layers get the towers' features and then the other inputs.
//
// It never changes and holds no numbers: its parameters are one flat array of the caller's, the
// towers' first, so a target network or a published policy is a copy of that array, and any number
// of threads may share a Network.
//
//   Pass pass = network.Prepare(rows, workspace);
//   encoder.Encode(observations, pass.inputs);
//   network.Forward(parameters, pass);
//   ... read pass.outputs, and write the loss's derivatives to pass.output_gradient ...
//   network.Backward(parameters, pass, gradient);
//   optimizer.Step(parameters, gradient, learning_rate);
class Network {
 public:
  static constexpr int kMaxHiddenLayers = 16;

  struct Shape {
    int inputs = 1;
    std::vector<int> hidden;  // With none, the network is linear.
    int outputs = 1;
    Activation activation = Activation::kRelu;
    // From ObservationEncoder::images(). A row of inputs begins with their pixels.
    std::vector<Image> images = {};
  };

  // Where a dense layer's numbers lie among the parameters.
  struct Layer {
    int inputs;
    int outputs;
    int weights;
    int biases;
    // Weights are stored [inputs, outputs], but [outputs, inputs] in a layer with few outputs.
    bool transposed;

    int Weight(int input, int output) const {
      return weights + (transposed ? output * inputs + input : input * outputs + output);
    }
  };

  // Reserves the memory to train it. INVALID_ARGUMENT for a width below 1.
  static absl::StatusOr<Network> Make(const Shape& shape, Allowance allowance = {});

  int inputs() const { return inputs_; }
  int outputs() const { return layers_.back().outputs; }
  int parameter_count() const { return layers_.back().biases + outputs(); }
  std::span<const Layer> layers() const { return layers_; }
  std::span<const Tower> towers() const { return towers_; }

  // Draws dense weights and biases uniformly within gain / sqrt(inputs), which at a gain of 1 is
  // PyTorch's default. The last layer has its own gain; with 0, every output starts at 0.
  void Initialize(std::span<float> parameters, Random& random, double output_gain = 1,
                  double hidden_gain = 1) const;

  // Lays out a pass in `workspace`, which grows if it must and holds one pass at a time. Nothing
  // else here allocates. A workspace takes about `floats_per_row()` for each row. A large pass
  // with a `team` is cut into shards, which may change its last bits. The team's size never does.
  Pass Prepare(int rows, std::vector<float>& workspace, Team* team = nullptr) const;
  int64_t floats_per_row() const;

  void Forward(std::span<const float> parameters, const Pass& pass) const;
  // The same in an exported model.
  Symbol Export(std::span<const float> parameters, Symbol inputs) const;

  // After Forward with the same parameters: overwrites `gradient` with that of the sum of
  // outputs * output_gradient over all rows. It may be repeated with another output gradient.
  // `input_gradient`, shaped like `pass.inputs`, gets the derivatives with respect to those,
  // but its places for pixels stay as they are. Either may be empty, and is then not computed.
  void Backward(std::span<const float> parameters, const Pass& pass, std::span<float> gradient,
                std::span<float> input_gradient = {}) const;

 private:
  Network() = default;

  // What the dense layers take, and its derivatives. Without towers, the caller has both.
  float* Features(const Pass& pass) const;
  float* FeatureGradient(const Pass& pass) const;
  // Calls visit(tower, its pass) for each tower, and then for each row finish(where its other
  // inputs lie among the inputs, where among the features, how many they are).
  template <class Visit, class Finish>
  void ForEachTower(const Pass& pass, Visit visit, Finish finish) const;

  int inputs_ = 0;
  std::vector<Tower> towers_;
  std::vector<Layer> layers_;
  Activation activation_ = Activation::kRelu;
  int64_t hidden_units_ = 0;
  int widest_hidden_ = 0;
};

// Checks a network of any kind against the limit on parameters, and reserves the memory to train
// it, less that of the parameters which a part of it has `reserved`.
absl::Status AdmitNetwork(int64_t parameters, Allowance allowance, int64_t reserved = 0);

}  // namespace rlserve
