#include "agents/league/mixture_policy.h"

#include <algorithm>

#include "agents/export/choice.h"
#include "agents/greedy.h"
#include "core/archive.h"

namespace rlserve {
namespace {

std::vector<Mixture::Part> PartsOf(std::span<const Version> versions) {
  std::vector<Mixture::Part> parts;
  for (const Version& version : versions) {
    if (version.share > 0) parts.push_back({version.weights, version.share});
  }
  return parts;
}

const GameSpec& SpecOf(const Mixture& mixture) { return mixture.ground()->network().game().spec(); }

}  // namespace

MixturePolicy::MixturePolicy(std::shared_ptr<const ViewNetwork> network,
                             std::span<const Version> versions)
    : MixturePolicy(std::make_shared<const Mixture>(
          std::make_shared<const MixtureGround>(std::move(network)), PartsOf(versions))) {}

std::shared_ptr<const Mixture> MixturePolicy::mixture() const {
  const absl::MutexLock lock(&mutex_);
  return mixture_;
}

void MixturePolicy::Serve(std::span<const Version> versions) { Serve(PartsOf(versions)); }

void MixturePolicy::Serve(std::vector<Mixture::Part> parts) {
  auto next = std::make_shared<const Mixture>(mixture()->ground(), std::move(parts));
  const absl::MutexLock lock(&mutex_);
  mixture_.swap(next);
}

Estimates MixturePolicy::Estimate(const Query& query) const {
  const std::shared_ptr<const Mixture> current = mixture();
  const GameSpec& game = SpecOf(*current);
  Estimates estimates = current->Estimate(query.observations, query.masks);
  if (!query.greedy || game.hidden) return estimates;
  for (size_t first = 0; first < estimates.probabilities.size(); first += game.moves) {
    const std::span<double> row = std::span(estimates.probabilities).subspan(first, game.moves);
    const double best = std::ranges::max(row);
    const auto ties = static_cast<double>(std::ranges::count(row, best));
    for (double& probability : row) probability = probability == best ? 1 / ties : 0;
  }
  return estimates;
}

void MixturePolicy::Act(const Query& query, Random& random, Decisions& decisions) const {
  const int rows = query.observations.rows();
  const std::vector<double> probabilities = Estimate(query).probabilities;
  decisions.Resize(rows);
  for (int row = 0; row < rows; ++row) {
    const size_t moves = probabilities.size() / rows;
    const std::span<const double> shares = std::span(probabilities).subspan(row * moves, moves);
    const int move = SampleAction(shares, random);
    decisions.actions.leaf<int64_t>()[row] = move;
    decisions.probabilities[row] = shares[move];
  }
}

absl::Status MixturePolicy::Export(PolicyGraph& graph) const {
  const std::shared_ptr<const Mixture> current = mixture();
  const Symbol shares = current->Export(graph);
  ChooseBest(SpecOf(*current).hidden ? Race(shares.Cast(DType::kFloat64)) : shares);
  return absl::OkStatus();
}

void MixturePolicy::Serialize(Archive& archive) {
  const std::shared_ptr<const Mixture> current = mixture();
  std::vector<std::pair<Floats, double>> stored;
  for (const Mixture::Part& part : current->parts()) stored.emplace_back(*part.weights, part.share);
  const size_t count = stored.front().first.size();
  archive(stored);
  if (!archive.reading()) return;
  std::vector<Mixture::Part> parts;
  for (auto& [weights, share] : stored) {
    archive.Require(weights.size() == count && AllFinite(weights) && share > 0 && share <= 1,
                    "a part of the mixture");
    parts.push_back({std::make_shared<const Floats>(std::move(weights)), share});
  }
  archive.Require(!parts.empty(), "the mixture");
  if (archive.ok()) Serve(std::move(parts));
}

}  // namespace rlserve
