#include "agents/search/model_policy.h"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "agents/export/choice.h"
#include "agents/greedy.h"
#include "agents/nn/overflows.h"
#include "agents/search/priors.h"
#include "core/archive.h"

namespace rlserve {
namespace {

// Bounds the memory of a large query.
constexpr int kRowsPerPass = 64;

void ListProbabilities(std::span<const float> logits, std::span<const uint8_t> legal, bool greedy,
                       std::span<double> probabilities) {
  const float best = BestValue(logits, legal);
  double sum = 0;
  for (size_t move = 0; move < logits.size(); ++move) {
    const double weight = greedy ? logits[move] == best : std::exp(logits[move] - best);
    sum += probabilities[move] = IsLegal(legal, move) ? weight : 0;
  }
  for (double& probability : probabilities) probability /= sum;
}

}  // namespace

std::shared_ptr<const Model> ModelPolicy::model() const {
  const absl::MutexLock lock(&mutex_);
  return model_;
}

void ModelPolicy::set_model(std::shared_ptr<const Model> model) {
  const absl::MutexLock lock(&mutex_);
  model_.swap(model);
}

void ModelPolicy::ForEachRow(
    const Query& query, absl::FunctionRef<void(int, std::span<const double>, double)> visit) const {
  const std::shared_ptr<const Model> current = model();
  const ResidualNetwork& network = current->network();
  const size_t moves = network.shape().moves;
  const std::span<const uint8_t> views = query.observations.leaf<uint8_t>();
  Floats workspace;
  std::vector<double> probabilities(moves);
  for (int first = 0; first < query.observations.rows(); first += kRowsPerPass) {
    const int rows = std::min(kRowsPerPass, query.observations.rows() - first);
    const auto pass = network.Prepare(rows, ResidualNetwork::Use::kEvaluation, workspace);
    std::copy_n(&views[static_cast<size_t>(first) * network.inputs()], pass.inputs.size(),
                pass.inputs.begin());
    network.Forward(current->kernels(), pass);
    ZeroOverflows(pass.outputs);
    for (int row = 0; row < rows; ++row) {
      const auto outputs = pass.outputs.subspan(static_cast<size_t>(row) * network.outputs());
      ListProbabilities(outputs.first(moves), query.masks.row(first + row), query.greedy,
                        probabilities);
      visit(first + row, probabilities, ValueOfLogit(outputs[network.value_output()]));
    }
  }
}

void ModelPolicy::Act(const Query& query, Random& random, Decisions& decisions) const {
  decisions.Resize(query.observations.rows());
  ForEachRow(query, [&](int row, std::span<const double> probabilities, double /*value*/) {
    const int move = SampleAction(probabilities, random);
    decisions.actions.leaf<int64_t>()[row] = move;
    decisions.probabilities[row] = probabilities[move];
  });
}

Estimates ModelPolicy::Estimate(const Query& query) const {
  Estimates estimates;
  ForEachRow(query, [&](int /*row*/, std::span<const double> probabilities, double value) {
    estimates.probabilities.insert(estimates.probabilities.end(), probabilities.begin(),
                                   probabilities.end());
    estimates.state_values.push_back(value);
  });
  return estimates;
}

absl::Status ModelPolicy::Export(PolicyGraph& graph) const {
  const std::shared_ptr<const Model> current = model();
  const Symbol views = graph.observations().Numbers(DType::kFloat32);
  ChooseBest(current->network().Export(current->parameters(), views));
  return absl::OkStatus();
}

void ModelPolicy::Serialize(Archive& archive) {
  const std::shared_ptr<const Model> current = model();
  Floats parameters(current->parameters().begin(), current->parameters().end());
  int64_t version = current->version();
  archive(std::span(parameters), version);
  archive.Require(version >= 0 && AllFinite(parameters), "the published weights");
  if (archive.reading() && archive.ok()) {
    set_model(std::make_shared<const Model>(current->network(), parameters, version));
  }
}

}  // namespace rlserve
