#include "agents/nn/gru.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "agents/nn/elementwise.h"
#include "agents/nn/matrix.h"
#include "core/status.h"

namespace rlserve {
namespace {

// Large enough that, from the start, some gates open for one input and stay shut for another.
constexpr double kInputGain = 4;
// The biases of the keep gates are spread between these, so that the units begin with time scales
// from one step to about fifty (after Tallec and Ollivier, 2018). With PyTorch's, all forget half
// at each step, and neither a cue nor its gradient lasts long enough to be learned from.
constexpr double kLeastKeepBias = -2;
constexpr double kMostKeepBias = 4;

// The rows of one step, from `first` on. The two halves of the pass serve as its gates' room.
GruStep StepAt(const Gru::Unrolling& steps, size_t first, size_t rows, size_t size) {
  return {.rows = rows,
          .size = size,
          .gates = &steps.pass.outputs[first * 3 * size],
          .echoes = &steps.pass.output_gradient[first * 3 * size],
          .before = &steps.before[first * size]};
}

}  // namespace

Gru::Gru(Network drive) : drive_(std::move(drive)) {}

absl::StatusOr<Gru> Gru::Make(int inputs, int size, const std::vector<Image>& images,
                              Allowance allowance) {
  ASSIGN_OR_RETURN(
      Network drive,
      Network::Make({.inputs = inputs, .outputs = 3 * size, .images = images}, allowance));
  RETURN_IF_ERROR(AdmitNetwork(drive.parameter_count() + int64_t{3} * size * (size + 1), allowance,
                               /*reserved=*/drive.parameter_count()));
  return Gru(std::move(drive));
}

void Gru::Initialize(std::span<float> parameters, Random& random) const {
  drive_.Initialize(parameters, random, kInputGain);
  const double bound = 1 / std::sqrt(size());
  for (int i = weights(); i < biases(); ++i) {
    parameters[i] = static_cast<float>(random.Uniform(-bound, bound));
  }
  std::ranges::fill(parameters.subspan(biases(), drive_.outputs()), 0);
  for (int unit = 0; unit < size(); ++unit) {
    parameters[biases() + size() + unit] =
        static_cast<float>(std::lerp(kLeastKeepBias, kMostKeepBias, (unit + 0.5) / size()));
  }
}

void Gru::Forward(std::span<const float> parameters, const Unrolling& steps) const {
  drive_.Forward(parameters.first(weights()), steps.pass);
  const size_t units = size();
  size_t earlier = 0, first = 0;
  for (const int width : steps.widths) {
    if (first > 0) {
      std::copy_n(&steps.after[earlier * units], width * units, &steps.before[first * units]);
    }
    const GruStep step = StepAt(steps, first, width, units);
    Multiply({.rows = width,
              .columns = drive_.outputs(),
              .depth = size(),
              .left = step.before,
              .left_row_stride = size(),
              .left_depth_stride = 1,
              .right = &parameters[weights()],
              .result = step.echoes,
              .biases = &parameters[biases()]});
    ApplyGates(step, &steps.after[first * units]);
    earlier = std::exchange(first, first + width);
  }
}

void Gru::Backward(std::span<const float> parameters, const Unrolling& steps,
                   std::span<float> after_gradient, std::span<float> gradient, Floats& room) const {
  const size_t units = size(), gates = drive_.outputs();
  room.resize(std::max(room.size(), (gates + steps.widths.front()) * units));
  // A step has too few rows for its own product to transpose them.
  for (size_t gate = 0; gate < gates; ++gate) {
    for (size_t unit = 0; unit < units; ++unit) {
      room[gate * units + unit] = parameters[weights() + unit * gates + gate];
    }
  }
  size_t first = steps.pass.rows;
  for (size_t time = steps.widths.size(); time-- > 0;) {
    const int width = steps.widths[time];
    first -= width;
    const GruStep step = StepAt(steps, first, width, units);
    const std::span<float> kept = after_gradient.subspan(first * units, width * units);
    BackThroughGates(step, kept.data());
    if (time == 0) break;
    const std::span<float> echoed = std::span(room).subspan(gates * units, kept.size());
    Multiply({.rows = width,
              .columns = size(),
              .depth = drive_.outputs(),
              .left = step.gates,
              .left_row_stride = drive_.outputs(),
              .left_depth_stride = 1,
              .right = room.data(),
              .result = echoed.data()});
    Blend(1, kept, 1, echoed);
    Blend(1, after_gradient.subspan((first - steps.widths[time - 1]) * units, kept.size()), 1,
          kept);
  }

  const auto sum_over_rows = [&](const float* factors, int width, int stride, int result) {
    Multiply({.rows = width,
              .columns = drive_.outputs(),
              .depth = steps.pass.rows,
              .left = factors,
              .left_row_stride = 1,
              .left_depth_stride = stride,
              .right = steps.pass.outputs.data(),
              .result = &gradient[result]});
  };
  static constexpr float kOne = 1;
  sum_over_rows(steps.before.data(), size(), size(), weights());
  sum_over_rows(&kOne, 1, 0, biases());
  drive_.Backward(parameters.first(weights()), steps.pass, gradient.first(weights()));
}

}  // namespace rlserve
