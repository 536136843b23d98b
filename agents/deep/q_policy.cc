#include "agents/deep/q_policy.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "agents/deep/categorical.h"
#include "agents/deep/scouting.h"
#include "agents/greedy.h"
#include "agents/nn/overflows.h"
#include "core/archive.h"

namespace rlserve {
namespace {

// A large query is evaluated in pieces of about this many floats, which stay in the cache.
constexpr int64_t kWorkspaceFloats = 1 << 17;

void AddDistributions(const QFunction& function, const Pass& pass, int row,
                      std::vector<double>& all) {
  std::array<float, kMaxAtoms> room{};
  const std::span<float> probabilities = std::span(room).first(function.heads().atoms);
  for (int action = 0; action < function.heads().actions; ++action) {
    SoftmaxOfAtoms(function.Head(pass, row, action), probabilities);
    if (!AllFinite(probabilities)) std::ranges::fill(probabilities, 1.F / probabilities.size());
    all.insert(all.end(), probabilities.begin(), probabilities.end());
  }
}

}  // namespace

template <class Use>
bool QPolicy::ReadGuide(const Query& query, Use use) const {
  if (query.greedy) return false;
  bool scouting = false;
  scout_.Read([&](const auto& scout) {
    scouting = scout.has_value();
    if (scouting) use(*scout);
  });
  if (!scouting && noisy_) noisy_->Read(use);
  return scouting || noisy_;
}

template <class Visit>
void QPolicy::ForEachRow(const QFunction& function, const Query& query,
                         std::vector<float>& workspace, Visit visit) const {
  const double exploration = query.greedy ? 0 : epsilon();
  const int rows = query.observations.rows();
  const int piece = static_cast<int>(kWorkspaceFloats / function.network().floats_per_row()) + 1;
  Flags flags;
  for (int first = 0; first < rows; first += piece) {
    const Pass pass =
        function.Forward(query.observations, first, std::min(piece, rows - first), workspace);
    for (int row = first; row < first + pass.rows; ++row) {
      const std::span<float> outputs = function.Outputs(pass, row - first);
      ZeroOverflows(outputs);
      visit(row, pass, row - first, outputs,
            EpsilonGreedy<float>(outputs, actions_.Legal(query.masks, row, flags), exploration));
    }
  }
}

void QPolicy::Act(const Query& query, Random& random, Decisions& decisions) const {
  decisions.Resize(query.observations.rows());
  const auto follow = [&](const QFunction& guide) {
    ForEachRow(guide, query, decisions.scratch, [&](int row, auto&, int, auto, auto choice) {
      const int action = choice.Sample(random);
      actions_.Write(action, decisions.actions, row);
      decisions.probabilities[row] = choice.Probability(action);
    });
  };
  if (!ReadGuide(query, follow)) function_.Read(follow);
}

Estimates QPolicy::Estimate(const Query& query) const {
  Estimates estimates;
  std::vector<float> workspace;
  const auto add_probabilities = [&](int, const Pass&, int, auto outputs, auto choice) {
    for (int action = 0; action < outputs.size(); ++action) {
      estimates.probabilities.push_back(choice.Probability(action));
    }
  };
  function_.Read([&](const QFunction& function) {
    const ValueUnits& units = function.units();
    const auto add_all = [&](int row, const Pass& pass, int in_pass, auto outputs, auto choice) {
      for (const float output : outputs) estimates.action_values.push_back(units.ToValue(output));
      estimates.state_values.push_back(units.ToValue(choice.best_value()));
      add_probabilities(row, pass, in_pass, outputs, choice);
      if (function.categorical()) {
        AddDistributions(function, pass, in_pass, estimates.atom_probabilities);
      }
    };
    ForEachRow(function, query, workspace, add_all);
    for (int atom = 0; function.categorical() && atom < function.heads().atoms; ++atom) {
      estimates.atoms.push_back(units.ToValue(atom));
    }
  });
  ReadGuide(query, [&](const QFunction& guide) {
    estimates.probabilities.clear();
    ForEachRow(guide, query, workspace, add_probabilities);
  });
  return estimates;
}

void QPolicy::Serialize(Archive& archive) {
  std::optional<QFunction> scout;
  scout_.Read([&](const auto& latest) { scout = latest; });
  if (noisy_) {
    noisy_->Read([&](QFunction noisy) {
      archive(noisy);
      if (archive.reading() && archive.ok()) PublishNoisy(noisy);
    });
  }
  function_.Read([&](QFunction function) {
    double exploration = epsilon();
    archive(function, exploration);
    SerializeScout(scout, function, archive);
    archive.Require(exploration >= 0 && exploration <= 1, "epsilon");
    if (!archive.reading() || !archive.ok()) return;
    Publish(function);
    PublishScout(scout);
    set_epsilon(exploration);
  });
}

}  // namespace rlserve
