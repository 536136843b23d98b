#include "agents/league/mixture.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "agents/export/choice.h"
#include "agents/games/exploitability.h"
#include "agents/greedy.h"
#include "agents/league/playbook.h"

namespace rlserve {
namespace {

// Bounds the memory of a large query.
constexpr size_t kRowsAtOnce = 1024;

std::span<const uint8_t> ViewAt(const Batch& views, int row) {
  const size_t size = views.space().size();
  return views.leaf<uint8_t>().subspan(row * size, size);
}

absl::string_view Text(std::span<const uint8_t> view) {
  return {reinterpret_cast<const char*>(view.data()), view.size()};
}

}  // namespace

MixtureGround::MixtureGround(std::shared_ptr<const ViewNetwork> network)
    : network_(std::move(network)) {
  if (!network_->game().spec().hidden) return;
  absl::StatusOr<GameTree> tree = GameTree::Of(network_->game());
  if (!tree.ok()) return;
  tree_ = *std::move(tree);
  for (int state = 0; state < tree_->state_count(); ++state) {
    states_.try_emplace(Text(ViewAt(tree_->views, state)), state);
  }
}

std::optional<int> MixtureGround::StateOf(const Batch& views, int row) const {
  const auto found = states_.find(Text(ViewAt(views, row)));
  return found == states_.end() ? std::nullopt : std::optional(found->second);
}

Mixture::Mixture(std::shared_ptr<const MixtureGround> ground, std::vector<Part> parts)
    : ground_(std::move(ground)), parts_(std::move(parts)) {
  if (!ground_->tree()) return;
  const GameTree& tree = *ground_->tree();
  std::vector<int> states(tree.state_count());
  std::iota(states.begin(), states.end(), 0);
  table_ = Zeros(tree.state_count());
  std::vector<Profile> profiles;
  std::vector<double> shares;
  for (const Part& part : parts_) {
    Consult({&part, 1}, tree.views, tree.masks, states, table_);
    Profile& profile = profiles.emplace_back(tree.choice_count());
    std::swap(profile, table_.probabilities);
    for (double& probability : profile) probability /= part.share;
    shares.push_back(part.share);
  }
  table_.probabilities = Flatten(tree, profiles, shares);
}

Estimates Mixture::Zeros(int rows) const {
  return {.state_values = std::vector<double>(rows),
          .probabilities = std::vector<double>(size_t{1} * rows * ground_->network().moves())};
}

void Mixture::Consult(std::span<const Part> parts, const Batch& views, const Masks& masks,
                      std::span<const int> rows, Estimates& estimates) const {
  const ViewNetwork& network = ground_->network();
  Playbook playbook(network);
  std::vector<int> numbers;
  for (const int row : rows)
    numbers.push_back(playbook.views().Add(ViewAt(views, row), masks.row(row)));
  for (const Part& part : parts) {
    playbook.Adopt(*part.weights);
    playbook.Evaluate();
    for (size_t i = 0; i < rows.size(); ++i) {
      estimates.state_values[rows[i]] +=
          part.share * network.payoff_scale() * playbook.value(numbers[i]);
      double* sum = &estimates.probabilities[size_t{1} * rows[i] * network.moves()];
      for (const float probability : playbook.probabilities(numbers[i]))
        *sum++ += part.share * probability;
    }
  }
}

bool Mixture::LookUp(const Batch& views, const Masks& masks, int row, Estimates& estimates) const {
  const std::optional<int> state = ground_->StateOf(views, row);
  if (!state) return false;
  const size_t moves = ground_->network().moves();
  double sum = 0;
  for (size_t move = 0; move < moves; ++move) {
    if (!IsLegal(masks.row(row), move)) continue;
    sum += estimates.probabilities[row * moves + move] =
        table_.probabilities[*state * moves + move];
  }
  if (sum > 0) estimates.state_values[row] = table_.state_values[*state];
  return sum > 0;
}

Estimates Mixture::Estimate(const Batch& views, const Masks& masks) const {
  Estimates estimates = Zeros(views.rows());
  std::vector<int> unknown;
  for (int row = 0; row < views.rows(); ++row) {
    if (!LookUp(views, masks, row, estimates)) unknown.push_back(row);
    if (unknown.size() == kRowsAtOnce || (row + 1 == views.rows() && !unknown.empty())) {
      Consult(parts_, views, masks, unknown, estimates);
      unknown.clear();
    }
  }
  const int moves = ground_->network().moves();
  for (auto row = estimates.probabilities.begin(); row != estimates.probabilities.end();
       row += moves) {
    const double sum = std::accumulate(row, row + moves, 0.0);
    std::for_each(row, row + moves, [&](double& probability) { probability /= sum; });
  }
  return estimates;
}

Symbol Mixture::Export(PolicyGraph& graph) const {
  const ViewNetwork& network = ground_->network();
  const Symbol views = graph.observations().Numbers(DType::kFloat32);
  Symbol sum = graph.observations().Zeros(network.moves(), DType::kFloat32);
  for (const Part& part : parts_) {
    const Symbol logits =
        ZeroOverflows(network.Export(*part.weights, views)).Columns(0, network.moves());
    sum = sum + RuleOutIllegal(logits, graph.mask()).Apply("Softmax") * part.share;
  }
  if (!ground_->tree()) return sum;

  // The nearest state has the largest 2 v.s - s.s, and is the view itself if that equals v.v.
  const Batch& states = ground_->tree()->views;
  const std::span<const uint8_t> bytes = states.leaf<uint8_t>();
  const Symbol known = graph.Constant(std::vector<float>(bytes.begin(), bytes.end()),
                                      {states.rows(), states.space().size()});
  const Symbol nearness = views.Apply("MatMul", {known.Transpose({1, 0})}) * 2.0 -
                          (known * known).Reduce("ReduceSum").Reshape({-1});
  const Symbol is_known = nearness.Reduce("ReduceMax").Equals((views * views).Reduce("ReduceSum"));
  const Symbol table =
      graph.Constant(table_.probabilities, {states.rows(), network.moves()}, DType::kFloat32);
  const Symbol found = Where(graph.mask(), table.Rows(nearness.ArgMax().Reshape({-1})), 0);
  return Where(is_known.Apply("And", {found.Reduce("ReduceMax") > 0}), found, sum);
}

}  // namespace rlserve
