#include "agents/deep/on_policy/actor_critic.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "agents/nn/overflows.h"
#include "core/archive.h"
#include "core/status.h"

namespace rlserve {
namespace {

// Uniform weights with this gain pass on the variance of their inputs.
const double kHiddenGain = std::sqrt(3.0);
// Andrychowicz et al. (2021) found a first policy that ignores the observation to matter most.
constexpr double kPolicyGain = 0.01;

}  // namespace

absl::StatusOr<ActorCritic> ActorCritic::Make(const Options& options,
                                              const ObservationEncoder& encoder,
                                              const Space& actions, Random& random) {
  ASSIGN_OR_RETURN(ActionDistribution distribution, ActionDistribution::Of(actions));
  std::optional<Gru> gru;
  if (options.memory_size > 0) {
    ASSIGN_OR_RETURN(
        gru, Gru::Make(encoder.width(), options.memory_size, encoder.images(), options.allowance));
  }
  const auto make_network = [&](int outputs) {
    return Network::Make({.inputs = gru ? gru->size() : encoder.width(),
                          .hidden = options.hidden,
                          .outputs = outputs,
                          .activation = options.activation,
                          .images = gru ? std::vector<Image>() : encoder.images()},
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
  if (gru) {
    made.gru_parameters.resize(gru->parameter_count());
    gru->Initialize(made.gru_parameters, random);
    made.greedy_gru_parameters = made.gru_parameters;
    made.gru = std::move(gru);
  }
  return made;
}

void ActorCritic::Remember(const Batch& observations, bool greedy, std::span<float> states,
                           std::vector<float>& workspace) const {
  const size_t size = gru->size();
  const int piece = PieceRows(gru->drive());
  for (int first = 0; first < observations.rows(); first += piece) {
    const int rows = std::min(piece, observations.rows() - first);
    const std::span<float> own = states.subspan(first * size, rows * size);
    const Gru::Unrolling step = {{&rows, 1}, gru->Prepare(rows, workspace), own, own};
    encoder.Encode(observations, step.pass.inputs, first);
    gru->Forward(greedy ? greedy_gru_parameters : gru_parameters, step);
    if (!AllFinite(own)) ZeroOverflows(own);
  }
}

Pass ActorCritic::Forward(const Network& network, std::span<const float> parameters,
                          const Sights& sights, int first_row, int rows,
                          std::vector<float>& workspace) const {
  const Pass pass = network.Prepare(rows, workspace);
  if (gru) {
    std::copy_n(&sights.states[static_cast<size_t>(first_row) * gru->size()], pass.inputs.size(),
                pass.inputs.begin());
  } else {
    encoder.Encode(sights.observations, pass.inputs, first_row);
  }
  network.Forward(parameters.first(network.parameter_count()), pass);
  return pass;
}

void ActorCritic::ForEachPiece(const Sights& sights, bool greedy, std::vector<float>& workspace,
                               absl::FunctionRef<void(int, const Pass&)> visit) const {
  const int piece = PieceRows(actor), rows = sights.observations.rows();
  for (int first = 0; first < rows; first += piece) {
    const Pass pass = Forward(actor, greedy ? greedy_parameters : actor_parameters, sights, first,
                              std::min(piece, rows - first), workspace);
    ZeroOverflows(pass.outputs);
    visit(first, pass);
  }
}

void ActorCritic::ForEachDistribution(const Sights& sights, const Masks& masks, bool greedy,
                                      std::vector<float>& workspace, Visit visit) const {
  const size_t width = actor.outputs();
  ForEachPiece(sights, greedy, workspace, [&](int first, const Pass& pass) {
    for (int row = 0; row < pass.rows; ++row) {
      visit(first + row,
            {pass.outputs.subspan(row * width, width), log_spreads(), masks.row(first + row)});
    }
  });
}

void ActorCritic::Evaluate(const Sights& sights, std::vector<float>& workspace,
                           std::vector<double>& values) const {
  values.clear();
  const int piece = PieceRows(critic), rows = sights.observations.rows();
  for (int first = 0; first < rows; first += piece) {
    const Pass pass =
        Forward(critic, critic_parameters, sights, first, std::min(piece, rows - first), workspace);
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
  if (gru) archive(std::span(gru_parameters), std::span(greedy_gru_parameters));
  archive.Require(
      AllFinite(log_spreads()) && std::isfinite(units.origin) && std::isfinite(units.unit),
      "a policy's scales");
}

}  // namespace rlserve
