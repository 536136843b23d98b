#include "agents/deep/sac/sac_policy.h"

#include <algorithm>
#include <cmath>

#include "absl/container/inlined_vector.h"
#include "agents/deep/sac/squashed_gaussian.h"
#include "core/archive.h"

namespace rlserve {
namespace {

// A large query is evaluated in pieces of about this many floats, which stay in the cache.
constexpr int64_t kWorkspaceFloats = 1 << 17;
// It keeps a density positive and within a double.
constexpr double kMaxExponent = 700;

// A sound network can still overflow on a huge observation that is not normalised.
float Finite(float output) { return std::isfinite(output) ? output : 0; }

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

SquashedDraw Draw(const SacModel& model, const Pass& pass, size_t row, size_t control,
                  double noise) {
  const float* outputs = &pass.outputs[row * model.actor.outputs()];
  return {Finite(outputs[control]), Finite(outputs[model.controls.size() + control]),
          static_cast<float>(noise)};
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
          for (int row = 0; row < pass.rows; ++row) {
            double log_density = 0;
            for (int i = 0; const auto& [number, axis] : model.controls) {
              const SquashedDraw draw =
                  Draw(model, pass, row, i++, query.greedy ? 0 : random.Normal());
              numbers[number] = std::clamp(axis.FromUnits(draw.action()), axis.low, axis.high);
              log_density += draw.log_density() - axis.log_unit;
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
      for (int row = 0; row < pass.rows; ++row) {
        for (int i = 0; float& action : model.ActionOf(valued.inputs, row)) {
          action = Draw(model, pass, row, i++, 0).action();
        }
      }
      critic.network.Forward(critic.parameters, valued);
      for (const float output : valued.outputs) {
        estimates.state_values.push_back(critic.units.ToValue(Finite(output)));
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
