#include "agents/deep/q_function.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "agents/deep/categorical.h"
#include "core/archive.h"
#include "core/status.h"

namespace rlserve {
namespace {

// A new atom beyond the old support gets the logit of the nearest end, less this for each atom of
// the distance, up to a limit from which it can still be learned soon.
constexpr double kLogitPerAtom = 4;
constexpr double kMaxLogitDrop = 8;

// Adds the state's head, less the mean of the actions' heads, to each of those.
[[gnu::always_inline]] inline void JoinHeads(std::span<float> outputs, size_t actions,
                                             size_t atoms) {
  const float share = 1 / static_cast<float>(actions);
  for (size_t row = 0; row < outputs.size(); row += (actions + 1) * atoms) {
    float* const first = &outputs[row];
    float* const state = first + actions * atoms;
    for (const float* head = first; head < state; head += atoms) {
      for (size_t i = 0; i < atoms; ++i) state[i] -= share * head[i];
    }
    for (float* head = first; head < state; head += atoms) {
      for (size_t i = 0; i < atoms; ++i) head[i] += state[i];
    }
  }
}

}  // namespace

absl::StatusOr<QFunction> QFunction::Make(ObservationEncoder encoder, std::vector<int> hidden,
                                          const Heads& heads, Allowance allowance) {
  const int outputs = (heads.actions + heads.dueling) * heads.atoms;
  ASSIGN_OR_RETURN(Network network, Network::Make({encoder.width(), std::move(hidden), outputs,
                                                   Activation::kRelu, encoder.images()},
                                                  allowance));
  encoder.Imitate(encoder);
  return QFunction(std::move(encoder), std::move(network), heads);
}

QFunction::QFunction(ObservationEncoder encoder, Network network, const Heads& heads)
    : encoder_(std::move(encoder)),
      network_(std::move(network)),
      heads_(heads),
      parameters_(network_.parameter_count()) {}

QFunction QFunction::Miniature() const {
  // The limits on inputs and actions keep this within those of a network.
  return {encoder_,
          *Network::Make({encoder_.width(), {16}, heads_.actions, Activation::kTanh}),
          {heads_.actions}};
}

Pass QFunction::Forward(const Batch& observations, int first_row, int rows,
                        std::vector<float>& workspace, Team* team) const {
  const Pass pass = network_.Prepare(rows, workspace, team);
  encoder_.Encode(observations, pass.inputs, first_row);
  network_.Forward(parameters_, pass);
  if (!heads_.dueling) return pass;
  // With a constant 1, the compiler drops the inner loops.
  categorical() ? JoinHeads(pass.outputs, heads_.actions, heads_.atoms)
                : JoinHeads(pass.outputs, heads_.actions, 1);
  return pass;
}

std::span<float> QFunction::Means(const Pass& pass, int row) const {
  const std::span<float> means = pass.output_gradient.subspan(Offset(row, 0), heads_.actions);
  MeanPositions(pass.outputs.subspan(Offset(row, 0), Offset(0, heads_.actions)), means);
  return means;
}

void QFunction::Backward(const Pass& pass, std::span<const int> actions,
                         std::span<const float> slopes, std::span<float> gradient) const {
  std::fill(pass.output_gradient.begin(), pass.output_gradient.end(), 0.F);
  const size_t atoms = heads_.atoms;
  for (size_t row = 0; row < pass.rows; ++row) {
    const auto add = [&](int head, float share) {
      float* const derivatives = &pass.output_gradient[Offset(row, head)];
      for (size_t i = 0; i < atoms; ++i) derivatives[i] += share * slopes[row * atoms + i];
    };
    add(actions[row], 1);
    if (!heads_.dueling) continue;
    const float share = 1 / static_cast<float>(heads_.actions);
    for (int action = 0; action < heads_.actions; ++action) add(action, -share);
    add(heads_.actions, 1);
  }
  network_.Backward(parameters_, pass, gradient);
}

void QFunction::ChangeUnits(const ValueUnits& units) {
  if (!categorical()) {
    const auto factor = static_cast<float>(units_.unit / units.unit);
    for (float& weight : parameters().subspan(network_.layers().back().weights)) weight *= factor;
  } else if (units != units_) {
    MoveAtoms(units);
  }
  units_ = units;
}

// A new atom's logit is interpolated between those of its old neighbours. Logits are linear in the
// last layer's parameters, so interpolating those does it for every observation.
void QFunction::MoveAtoms(const ValueUnits& units) {
  const Network::Layer& layer = network_.layers().back();
  const int atoms = heads_.atoms;
  std::array<float, kMaxAtoms> old{};
  for (int first = 0; first < layer.outputs; first += atoms) {
    for (int input = 0; input <= layer.inputs; ++input) {
      const bool bias = input == layer.inputs;
      const auto parameter = [&](int atom) -> float& {
        return parameters_[bias ? layer.biases + first + atom : layer.Weight(input, first + atom)];
      };
      for (int atom = 0; atom < atoms; ++atom) old[atom] = parameter(atom);
      for (int atom = 0; atom < atoms; ++atom) {
        const double wanted = units.ToValue(atom);
        const double position = std::clamp(units_.ToOutput(wanted), 0.0, atoms - 1.0);
        const int below = std::min(static_cast<int>(position), atoms - 2);
        const double distance = std::abs(wanted - units_.ToValue(position)) / units.unit;
        const double drop = bias ? std::min(kLogitPerAtom * distance, kMaxLogitDrop) : 0;
        parameter(atom) =
            static_cast<float>(std::lerp(old[below], old[below + 1], position - below) - drop);
      }
    }
  }
}

void QFunction::MoveToward(const QFunction& other, double share) {
  if (share >= 1) {
    *this = other;
    return;
  }
  encoder_ = other.encoder_;
  ValueUnits units = other.units_;
  // The origin of single values is learned, like a bias, so it is averaged like one.
  if (!categorical()) units.origin = std::lerp(units_.origin, units.origin, share);
  ChangeUnits(units);
  Blend(static_cast<float>(1 - share), parameters_, static_cast<float>(share), other.parameters_);
}

void QFunction::Serialize(Archive& archive) {
  archive(encoder_, parameters(), units_.origin, units_.unit);
}

}  // namespace rlserve
