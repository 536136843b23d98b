#include "agents/deep/sac/sac_model.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/archive.h"
#include "core/status.h"

namespace rlserve {
namespace {

// Simulators write the largest float for a bound that is not there.
constexpr double kNoBound = 1e30;
// It gives a scout's means a deviation of about 3, so that most of its actions are near a bound.
constexpr double kScoutGain = 5;

absl::StatusOr<std::vector<SacModel::Control>> ControlsOf(const Space& actions) {
  std::vector<SacModel::Control> controls;
  for (const Space::Leaf& leaf : actions.leaves()) {
    if (leaf.kind != Space::Kind::kBox || !IsReal(leaf.dtype)) {
      return Invalid("it needs actions that are Boxes of real numbers, not ", actions.ToString());
    }
    for (int number = leaf.offset; number < leaf.offset + leaf.size; ++number) {
      const double low = actions.low()[number], high = actions.high()[number];
      if (low <= -kNoBound || high >= kNoBound) {
        return Invalid("it needs finite bounds on every action, but element ", number - leaf.offset,
                       " of action", leaf.path, " runs from ", low, " to ", high);
      }
      if (low < high) controls.push_back({number, {low, high, (low + high) / 2, (high - low) / 2}});
    }
  }
  if (controls.empty()) {
    return Invalid("it needs an action that can vary, not ", actions.ToString());
  }
  return controls;
}

void MoveParameters(Floats& parameters, const Floats& other, double share) {
  Blend(static_cast<float>(1 - share), parameters, static_cast<float>(share), other);
}

}  // namespace

void Critic::ChangeUnit(double unit) {
  const auto factor = static_cast<float>(units.unit / unit);
  for (float& weight : std::span(parameters).subspan(network.layers().back().weights)) {
    weight *= factor;
  }
  units.unit = unit;
}

void Critic::MoveToward(const Critic& other, double share) {
  ChangeUnit(other.units.unit);
  units.origin = std::lerp(units.origin, other.units.origin, share);
  MoveParameters(parameters, other.parameters, share);
}

void Critic::Serialize(Archive& archive) {
  archive(std::span(parameters), units.origin, units.unit);
}

absl::StatusOr<SacModel> SacModel::Make(ObservationEncoder encoder, const Space& actions,
                                        const std::vector<int>& hidden, Allowance allowance) {
  ASSIGN_OR_RETURN(std::vector<Control> controls, ControlsOf(actions));
  const int count = static_cast<int>(controls.size());
  const auto network = [&](int inputs, const std::vector<int>& widths, int outputs) {
    return Network::Make({inputs, widths, outputs, Activation::kRelu, encoder.images()}, allowance);
  };
  ASSIGN_OR_RETURN(const Network actor, network(encoder.width(), hidden, 2 * count));
  ASSIGN_OR_RETURN(const Network critic, network(encoder.width() + count, hidden, 1));
  RETURN_IF_ERROR(AdmitNetwork(critic.parameter_count(), allowance));  // Its twin.
  ASSIGN_OR_RETURN(const Network scout, network(encoder.width(), {}, 2 * count));
  encoder.Imitate(encoder);
  return SacModel{.encoder = std::move(encoder),
                  .controls = std::move(controls),
                  .actor = actor,
                  .actor_parameters = Floats(actor.parameter_count()),
                  .critic = {critic, Floats(critic.parameter_count())},
                  .scout = scout};
}

Pass SacModel::Forward(const Batch& observations, int first_row, int rows,
                       std::vector<float>& workspace, bool exploring) const {
  const bool scouting = exploring && !scout_parameters.empty();
  const Network& network = scouting ? scout : actor;
  const Pass pass = network.Prepare(rows, workspace);
  encoder.Encode(observations, pass.inputs, first_row);
  network.Forward(scouting ? scout_parameters : actor_parameters, pass);
  return pass;
}

// With no biases it answers opposite states with opposite actions, and its spread is always 1.
void SacModel::DrawScout(Random& random) {
  scout_parameters.resize(scout.parameter_count());
  scout.Initialize(scout_parameters, random, kScoutGain);
  const Network::Layer& layer = scout.layers().back();
  std::fill_n(&scout_parameters[layer.biases], layer.outputs, 0.F);
  for (int output = layer.outputs / 2; output < layer.outputs; ++output) {
    for (int input = 0; input < layer.inputs; ++input) {
      scout_parameters[layer.Weight(input, output)] = 0;
    }
  }
}

void SacModel::ShowToCritic(const Pass& pass, std::span<float> inputs) const {
  const size_t width = actor.inputs(), stride = critic.network.inputs();
  for (size_t row = 0; row < pass.rows; ++row) {
    std::copy_n(&pass.inputs[row * width], width, &inputs[row * stride]);
  }
}

void SacModel::MoveToward(const SacModel& other, double share) {
  encoder = other.encoder;
  MoveParameters(actor_parameters, other.actor_parameters, share);
  critic.MoveToward(other.critic, share);
}

void SacModel::Serialize(Archive& archive) {
  archive(encoder, std::span(actor_parameters), critic, scout_parameters);
  archive.Require(scout_parameters.empty() || scout_parameters.size() == scout.parameter_count(),
                  "the size of a scout");
}

}  // namespace rlserve
