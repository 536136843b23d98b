#include "agents/deep/on_policy/actor_critic.h"

#include <cmath>
#include <utility>

#include "core/archive.h"
#include "core/status.h"

namespace rlserve {
namespace {

// Uniform weights with this gain pass on the variance of their inputs.
const double kHiddenGain = std::sqrt(3.0);
// Andrychowicz et al. (2021) found a first policy that ignores the observation to matter most.
constexpr double kPolicyGain = 0.01;

// A sound network can still overflow on a huge observation that is not normalised.
void ZeroOverflows(std::span<float> outputs) {
  for (float& output : outputs) output = std::isfinite(output) ? output : 0;
}

}  // namespace

absl::StatusOr<ActorCritic> ActorCritic::Make(const Options& options,
                                              const ObservationEncoder& encoder,
                                              const Space& actions, Random& random) {
  ASSIGN_OR_RETURN(ActionDistribution distribution, ActionDistribution::Of(actions));
  const auto make_network = [&](int outputs) {
    return Network::Make({.inputs = encoder.width(),
                          .hidden = options.hidden,
                          .outputs = outputs,
                          .activation = options.activation,
                          .images = encoder.images()},
                         options.allowance);
  };
  ASSIGN_OR_RETURN(Network actor, make_network(distribution.outputs()));
  ASSIGN_OR_RETURN(Network critic, make_network(1));
  ActorCritic made = {encoder, std::move(distribution), std::move(actor), std::move(critic)};
  made.encoder.Imitate(encoder);

  made.greedy_parameters.resize(made.actor.parameter_count());
  made.actor.Initialize(made.greedy_parameters, random, kPolicyGain, kHiddenGain);
  made.actor_parameters = made.greedy_parameters;
  made.actor_parameters.insert(made.actor_parameters.end(), made.distribution.amounts().size(),
                               static_cast<float>(std::log(options.initial_spread)));
  made.critic_parameters.resize(made.critic.parameter_count());
  made.critic.Initialize(made.critic_parameters, random, 0, kHiddenGain);
  return made;
}

Pass ActorCritic::Forward(const Network& network, std::span<const float> parameters,
                          const Batch& observations, int first_row, int rows,
                          std::vector<float>& workspace) const {
  const Pass pass = network.Prepare(rows, workspace);
  encoder.Encode(observations, pass.inputs, first_row);
  network.Forward(parameters.first(network.parameter_count()), pass);
  return pass;
}

void ActorCritic::ForEachDistribution(const Batch& observations, const Masks& masks, bool greedy,
                                      std::vector<float>& workspace, Visit visit) const {
  const int piece = PieceRows(actor);
  for (int first = 0; first < observations.rows(); first += piece) {
    const Pass pass = Forward(actor, greedy ? greedy_parameters : actor_parameters, observations,
                              first, std::min(piece, observations.rows() - first), workspace);
    ZeroOverflows(pass.outputs);
    for (int row = 0; row < pass.rows; ++row) {
      visit(first + row, ParametersOf(pass, row, masks.row(first + row)));
    }
  }
}

void ActorCritic::Evaluate(const Batch& observations, std::vector<float>& workspace,
                           std::vector<double>& values) const {
  values.clear();
  const int piece = PieceRows(critic);
  for (int first = 0; first < observations.rows(); first += piece) {
    const Pass pass = Forward(critic, critic_parameters, observations, first,
                              std::min(piece, observations.rows() - first), workspace);
    ZeroOverflows(pass.outputs);
    for (const float output : pass.outputs) values.push_back(units.ToValue(output));
  }
}

void ActorCritic::ChangeUnits(const ValueUnits& next) {
  // In doubles, since the first factor may pass any float. The weights are then still 0.
  const double factor = units.unit / next.unit;
  for (float& weight : std::span(critic_parameters).subspan(critic.layers().back().weights)) {
    weight = static_cast<float>(weight * factor);
  }
  units = next;
}

void ActorCritic::Serialize(Archive& archive) {
  archive(encoder, std::span(actor_parameters), std::span(greedy_parameters),
          std::span(critic_parameters), units.origin, units.unit);
  archive.Require(
      AllFinite(log_spreads()) && std::isfinite(units.origin) && std::isfinite(units.unit),
      "a policy's scales");
}

}  // namespace rlserve
