#include "agents/deep/sac/sac_policy.h"

#include <algorithm>
#include <cmath>

#include "absl/container/inlined_vector.h"
#include "agents/deep/sac/squashed_gaussian.h"
#include "agents/nn/overflows.h"
#include "core/archive.h"

namespace rlserve {
namespace {

// A large query is evaluated in pieces of about this many floats, which stay in the cache.
constexpr int64_t kWorkspaceFloats = 1 << 17;
// It keeps a density positive and within a double.
constexpr double kMaxExponent = 700;

// Calls visit(first row, the actor's pass) for each piece.
template <class Visit>
void ForEachPiece(const SacModel& model, const Batch& observations, bool exploring,
                  std::vector<float>& workspace, Visit visit) {
  const int rows = observations.rows();
  const int piece = static_cast<int>(kWorkspaceFloats / model.actor.floats_per_row()) + 1;
  for (int first = 0; first < rows; first += piece) {
    visit(first,
          model.Forward(observations, first, std::min(piece, rows - first), workspace, exploring));
  }
}

using Draws = absl::InlinedVector<SquashedDraw, 32>;

// One for each control of each row. Without a generator they are the greedy actions.
Draws Draw(const SacModel& model, const Pass& pass, Random* random) {
  Draws draws(pass.rows * model.controls.size());
  const std::span<float> noise = pass.output_gradient.first(draws.size());
  random != nullptr ? FillWithNormals(*random, noise) : void(std::ranges::fill(noise, 0));
  ZeroOverflows(pass.outputs);
  Squash(pass.outputs, model.controls.size(), noise, draws);
  return draws;
}

}  // namespace

void SacPolicy::Act(const Query& query, Random& random, Decisions& decisions) const {
  decisions.Resize(query.observations.rows());
  const std::span<const double> low = decisions.actions.space().low();
  absl::InlinedVector<double, 32> numbers(low.begin(), low.end());
  model_.Read([&](const SacModel& model) {
    ForEachPiece(
        model, query.observations, !query.greedy, decisions.scratch,
        [&](int first, const Pass& pass) {
          const Draws draws = Draw(model, pass, query.greedy ? nullptr : &random);
          const SquashedDraw* draw = draws.data();
          for (int row = 0; row < pass.rows; ++row) {
            double log_density = 0;
            for (const auto& [number, axis] : model.controls) {
              numbers[number] = std::clamp(axis.FromUnits(draw->action), axis.low, axis.high);
              log_density += draw++->log_density - axis.log_unit;
            }
            decisions.actions.Write(first + row, numbers);
            decisions.probabilities[first + row] =
                query.greedy ? 1 : std::exp(std::clamp(log_density, -kMaxExponent, kMaxExponent));
          }
        });
  });
}

Estimates SacPolicy::Estimate(const Query& query) const {
  Estimates estimates;
  std::vector<float> actor_workspace, critic_workspace;
  model_.Read([&](const SacModel& model) {
    const Critic& critic = model.critic;
    ForEachPiece(model, query.observations, false, actor_workspace, [&](int, const Pass& pass) {
      const Pass valued = critic.network.Prepare(pass.rows, critic_workspace);
      model.ShowToCritic(pass, valued.inputs);
      const Draws draws = Draw(model, pass, nullptr);
      const SquashedDraw* draw = draws.data();
      for (int row = 0; row < pass.rows; ++row) {
        for (float& action : model.ActionOf(valued.inputs, row)) action = draw++->action;
      }
      critic.network.Forward(critic.parameters, valued);
      ZeroOverflows(valued.outputs);
      for (const float output : valued.outputs) {
        estimates.state_values.push_back(critic.units.ToValue(output));
      }
    });
  });
  return estimates;
}

void SacPolicy::Serialize(Archive& archive) {
  model_.Read([&](SacModel model) {
    archive(model);
    if (archive.reading() && archive.ok()) Publish(model);
  });
}

}  // namespace rlserve
