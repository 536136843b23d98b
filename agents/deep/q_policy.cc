#include "agents/deep/q_policy.h"

#include <algorithm>
#include <cmath>

#include "agents/greedy.h"
#include "core/archive.h"

namespace rlserve {
namespace {

// A large query is evaluated in pieces of about this many floats, which stay in the cache.
constexpr int64_t kWorkspaceFloats = 1 << 17;

}  // namespace

template <class Visit>
void QPolicy::ForEachRow(const Query& query, std::vector<float>& workspace, Visit visit) const {
  const double exploration = query.greedy ? 0 : epsilon();
  const int rows = query.observations.rows();
  Flags flags;
  function_.Read([&](const QFunction& function) {
    const int piece = static_cast<int>(kWorkspaceFloats / function.network().floats_per_row()) + 1;
    for (int first = 0; first < rows; first += piece) {
      const Pass pass =
          function.Forward(query.observations, first, std::min(piece, rows - first), workspace);
      for (int row = first; row < first + pass.rows; ++row) {
        const std::span<float> outputs = function.Outputs(pass, row - first);
        // A sound network can still overflow on a huge observation that is not normalised.
        std::ranges::replace_if(outputs, [](float output) { return !std::isfinite(output); }, 0.F);
        visit(row, outputs, function.units(),
              EpsilonGreedy<float>(outputs, actions_.Legal(query.masks, row, flags), exploration));
      }
    }
  });
}

void QPolicy::Act(const Query& query, Random& random, Decisions& decisions) const {
  decisions.actions.Resize(query.observations.rows());
  decisions.samples.Resize(0);
  decisions.probabilities.resize(query.observations.rows());
  ForEachRow(query, decisions.scratch, [&](int row, auto, auto, const auto& choice) {
    const int action = choice.Sample(random);
    actions_.Write(action, decisions.actions, row);
    decisions.probabilities[row] = choice.Probability(action);
  });
}

Estimates QPolicy::Estimate(const Query& query) const {
  Estimates estimates;
  std::vector<float> workspace;
  ForEachRow(query, workspace, [&](int, auto outputs, const ValueUnits& units, const auto& choice) {
    for (int action = 0; action < outputs.size(); ++action) {
      estimates.action_values.push_back(units.ToValue(outputs[action]));
      estimates.probabilities.push_back(choice.Probability(action));
    }
    estimates.state_values.push_back(units.ToValue(choice.best_value()));
  });
  return estimates;
}

void QPolicy::Serialize(Archive& archive) {
  function_.Read([&](QFunction function) {
    double exploration = epsilon();
    archive(function, exploration);
    archive.Require(exploration >= 0 && exploration <= 1, "epsilon");
    if (!archive.reading() || !archive.ok()) return;
    Publish(function);
    set_epsilon(exploration);
  });
}

}  // namespace rlserve
