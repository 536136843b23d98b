#include "agents/approximators/neural.h"

#include <algorithm>
#include <cmath>

#include "agents/approximators/linear.h"
#include "agents/export/symbol.h"
#include "agents/nn/encoder.h"
#include "agents/nn/floats.h"
#include "agents/nn/network.h"
#include "agents/nn/optimizer.h"
#include "core/archive.h"
#include "core/status.h"

namespace rlserve {
namespace {

// An output is `initial + unit * the network's`. For values, the unit follows the size of the
// targets, and the last layer is rescaled so that no prediction moves (van Hasselt's Pop-Art).
class Neural final : public Approximator {
 public:
  Neural(ObservationEncoder encoder, Network network, const Outputs& outputs, uint64_t seed)
      : encoder_(std::move(encoder)),
        network_(std::move(network)),
        outputs_(outputs),
        unit_(outputs.are_values ? 0 : 1),
        weights_(network_.parameter_count()),
        gradient_(weights_.size()),
        optimizer_({}, network_.parameter_count()) {
    Random random(seed);
    network_.Initialize(weights_, random, /*output_gain=*/0);
  }

  Kind kind() const override { return Kind::kNetwork; }
  int64_t parameters() const override { return std::ssize(weights_); }

  void Encode(const Batch& observations, int row, Input& input) const override {
    encoder_.Encode(observations, network_.Prepare(1, input.activations).inputs, row);
    input.activations_version = -1;
  }

  void Visit(const Batch& observations, int row, Input& input) override {
    encoder_.Observe(observations, row);
    Encode(observations, row, input);
  }

  std::span<const double> Predict(Input& input) const override {
    input.outputs.clear();
    for (const float output : Forward(input).outputs) {
      input.outputs.push_back(KeepFinite(outputs_.initial + unit_ * output));
    }
    return input.outputs;
  }

  Symbol Export(const SymbolBatch& observations) const override {
    const Symbol outputs = network_.Export(weights_, encoder_.Export(observations));
    return outputs.Cast(DType::kFloat64) * unit_ + outputs_.initial;
  }

  void Step(Input& input, int output, double error, double rate) override {
    if (!FitUnit(unit_ * Forward(input).outputs[output] + error)) return;
    const Pass pass = Forward(input);
    std::ranges::fill(pass.output_gradient, 0);
    pass.output_gradient[output] = -InUnits(error);
    network_.Backward(weights_, pass, gradient_);
    Descend(rate);
  }

  void Step(Input& input, std::span<const double> direction, double rate) override {
    const int largest = Largest(direction);
    if (!FitUnit(unit_ * Forward(input).outputs[largest] + direction[largest])) return;
    const Pass pass = Forward(input);
    std::ranges::transform(direction, pass.output_gradient.begin(),
                           [&](double error) { return -InUnits(error); });
    network_.Backward(weights_, pass, gradient_);
    Descend(rate);
  }

  void Accumulate(Input& input, std::span<const double> direction, double decay, bool /*replace*/,
                  Trace& trace) override {
    const Pass pass = Forward(input);
    traced_value_ = unit_ * pass.outputs[Largest(direction)];
    std::ranges::copy(direction, pass.output_gradient.begin());
    network_.Backward(weights_, pass, gradient_);
    trace.dense.resize(weights_.size());
    Blend(static_cast<float>(decay), trace.dense, 1, gradient_);
  }

  void Follow(const Trace& trace, double error, double rate) override {
    if (trace.dense.empty() || !FitUnit(traced_value_ + error)) return;
    const float scale = -InUnits(error);
    std::ranges::transform(trace.dense, gradient_.begin(), [=](float sum) { return scale * sum; });
    Descend(rate);
  }

  std::unique_ptr<Approximator> Clone() const override { return std::make_unique<Neural>(*this); }

  void Serialize(Archive& archive) override {
    archive(encoder_, std::span(weights_), optimizer_, unit_, targets_, mean_square_,
            traced_value_);
    ++version_;
  }

  void SerializeTrace(Trace& trace, Archive& archive) const override {
    archive(trace.dense);
    archive.Require(trace.dense.empty() || trace.dense.size() == weights_.size(),
                    "an eligibility trace");
  }

 private:
  static int Largest(std::span<const double> direction) {
    const auto size = [](double value) { return std::abs(value); };
    return static_cast<int>(std::ranges::max_element(direction, {}, size) - direction.begin());
  }

  Pass Forward(Input& input) const {
    const Pass pass = network_.Prepare(1, input.activations);
    if (input.activations_version != version_) network_.Forward(weights_, pass);
    input.activations_version = version_;
    return pass;
  }

  float InUnits(double error) const {
    return static_cast<float>(std::clamp(error / unit_, -1e15, 1e15));
  }

  // Returns false while every target has been `initial`, when there is nothing to learn.
  bool FitUnit(double target) {
    constexpr int64_t kWindow = 10'000;
    if (!outputs_.are_values) return true;
    targets_ = std::min(targets_ + 1, kWindow);
    mean_square_ += (KeepFinite(target * target) - mean_square_) / static_cast<double>(targets_);
    const double size = std::sqrt(mean_square_);
    if (size > 1.25 * unit_) {
      const auto shrink = static_cast<float>(unit_ / size);
      for (float& weight : std::span(weights_).subspan(network_.layers().back().weights)) {
        weight *= shrink;
      }
      unit_ = size;
      ++version_;
    }
    return unit_ > 0;
  }

  // The optimiser refuses a gradient that overflows, and then the weights stay as they are.
  void Descend(double rate) { version_ += optimizer_.Step(weights_, gradient_, rate); }

  ObservationEncoder encoder_;
  Network network_;
  Outputs outputs_;
  double unit_;
  int64_t targets_ = 0;
  double mean_square_ = 0;
  double traced_value_ = 0;  // The prediction whose gradient last joined a trace, less `initial`.
  int64_t version_ = 0;
  Floats weights_;
  Floats gradient_;
  Optimizer optimizer_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Approximator>> MakeNeural(const ApproximatorOptions& options,
                                                         const Space& observations,
                                                         const Outputs& outputs, uint64_t seed) {
  ASSIGN_OR_RETURN(ObservationEncoder encoder, ObservationEncoder::Make(observations));
  const std::vector<int> hidden = options.hidden.empty() ? std::vector{64, 64} : options.hidden;
  ASSIGN_OR_RETURN(Network network, Network::Make({encoder.width(), hidden, outputs.count,
                                                   Activation::kRelu, encoder.images()},
                                                  options.allowance));
  return std::make_unique<Neural>(std::move(encoder), std::move(network), outputs, seed);
}

}  // namespace rlserve
