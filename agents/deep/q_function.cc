#include "agents/deep/q_function.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "core/archive.h"
#include "core/status.h"

namespace rlserve {

absl::StatusOr<QFunction> QFunction::Make(ObservationEncoder encoder, std::vector<int> hidden,
                                          int actions, bool dueling) {
  ASSIGN_OR_RETURN(Network network,
                   Network::Make({encoder.width(), std::move(hidden), actions + dueling}));
  encoder.Imitate(encoder);
  return QFunction(std::move(encoder), std::move(network), actions);
}

QFunction::QFunction(ObservationEncoder encoder, Network network, int actions)
    : encoder_(std::move(encoder)),
      network_(std::move(network)),
      actions_(actions),
      parameters_(network_.parameter_count()) {}

QFunction QFunction::Miniature() const {
  // The limits on inputs and actions keep this within those of a network.
  return {encoder_, *Network::Make({encoder_.width(), {16}, actions_, Activation::kTanh}),
          actions_};
}

Pass QFunction::Forward(const Batch& observations, int first_row, int rows,
                        std::vector<float>& workspace) const {
  const Pass pass = network_.Prepare(rows, workspace);
  encoder_.Encode(observations, pass.inputs, first_row);
  network_.Forward(parameters_, pass);
  for (int row = 0; dueling() && row < rows; ++row) {
    const std::span<float> outputs = Outputs(pass, row);
    const float mean = std::reduce(outputs.begin(), outputs.end()) / static_cast<float>(actions_);
    const float state_value = outputs.data()[actions_];
    for (float& output : outputs) output += state_value - mean;
  }
  return pass;
}

void QFunction::Backward(const Pass& pass, std::span<const int> actions,
                         std::span<const float> slopes, std::span<float> gradient) const {
  std::fill(pass.output_gradient.begin(), pass.output_gradient.end(), 0.F);
  for (size_t row = 0; row < pass.rows; ++row) {
    float* const derivatives = &pass.output_gradient[row * network_.outputs()];
    if (dueling()) {
      std::fill_n(derivatives, actions_, -slopes[row] / static_cast<float>(actions_));
      derivatives[actions_] = slopes[row];
    }
    derivatives[actions[row]] += slopes[row];
  }
  network_.Backward(parameters_, pass, gradient);
}

void QFunction::ChangeUnit(double unit) {
  const auto factor = static_cast<float>(units_.unit / unit);
  for (float& weight : parameters().subspan(network_.layers().back().weights)) weight *= factor;
  units_.unit = unit;
}

void QFunction::MoveToward(const QFunction& other, double share) {
  if (share >= 1) {
    *this = other;
    return;
  }
  encoder_ = other.encoder_;
  ChangeUnit(other.units_.unit);
  units_.origin += share * (other.units_.origin - units_.origin);
  Blend(static_cast<float>(1 - share), parameters_, static_cast<float>(share), other.parameters_);
}

void QFunction::Serialize(Archive& archive) {
  archive(encoder_, parameters(), units_.origin, units_.unit);
}

}  // namespace rlserve
