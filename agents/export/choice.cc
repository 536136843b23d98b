#include "agents/export/choice.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace rlserve {
namespace {

// The numbers of a finite space, as the digits of an element's index.
struct Digits {
  explicit Digits(const Space& space) : bases(space.size()), strides(space.size()) {
    double stride = 1;
    for (int i = space.size(); i-- > 0; stride *= bases[i]) {
      bases[i] = space.high()[i] - space.low()[i] + 1;
      strides[i] = stride;
    }
  }

  std::vector<double> bases;
  std::vector<double> strides;
};

// Broadcasts to [rows, actions]: the outer product of each number's flags.
Symbol Legal(PolicyGraph& graph) {
  const Space& space = graph.action_space();
  if (space.kind() == Space::Kind::kDiscrete) return graph.mask();
  const auto all = [&](int64_t count) {
    return graph.Constant(std::vector<double>(count, 1), {1, count}, DType::kBool);
  };
  const Digits digits(space);
  Symbol legal = all(1);
  int64_t count = 1;
  int64_t first_flag = 0;
  for (const Space::Leaf& leaf : space.leaves()) {
    const bool masked = leaf.kind != Space::Kind::kBox;
    for (int i = leaf.offset; i < leaf.offset + leaf.size; ++i) {
      const auto choices = static_cast<int64_t>(digits.bases[i]);
      if (choices > 1) {
        const Symbol flags = masked ? graph.mask().Columns(first_flag, choices) : all(choices);
        legal = legal.Reshape({-1, count, 1}).Apply("And", {flags.Reshape({-1, 1, choices})});
        count *= choices;
      }
      if (masked) first_flag += choices;
    }
  }
  return legal.Reshape({-1, count});
}

}  // namespace

Symbol Enumerate(const SymbolBatch& batch) {
  const Symbol digits = batch.Numbers(DType::kInt64) - batch.space.low();
  return (digits * Digits(batch.space).strides).Reduce("ReduceSum").Reshape({-1});
}

Symbol RuleOutIllegal(Symbol scores, Symbol legal) {
  const double lowest = scores.dtype() == DType::kFloat32 ? std::numeric_limits<float>::lowest()
                                                          : std::numeric_limits<double>::lowest();
  // Phrased so that a legal action wins even if its score is NaN.
  return Where(legal, Where(scores > lowest, scores, lowest), -HUGE_VAL);
}

void ChooseBest(Symbol scores) {
  PolicyGraph& graph = scores.graph();
  const Space& space = graph.action_space();
  Symbol best = RuleOutIllegal(scores, Legal(graph)).ArgMax();
  if (space.size() > 1) {
    const Digits digits(space);
    best = (best / digits.strides).Apply("Mod", {digits.bases});
  }
  graph.SetActions(best + space.low());
}

// Of exponential clocks, each rings first with a probability in proportion to its rate.
Symbol Race(Symbol shares) {
  PolicyGraph& graph = shares.graph();
  const auto actions = static_cast<int64_t>(graph.action_space().Count());
  return shares / DrawUniform(graph, actions).Apply("Log").Apply("Neg");
}

void ChooseFromTable(PolicyGraph& graph, std::span<const double> probabilities,
                     const Operand& fallback) {
  const auto actions = static_cast<int64_t>(graph.action_space().Count());
  const Symbol table =
      graph.Constant(probabilities, {std::ssize(probabilities) / actions, actions});
  Symbol shares = Where(Legal(graph), table.Rows(Enumerate(graph.observations())), 0);
  const Symbol any = shares.Reduce("ReduceMax") > 0;
  if (std::ranges::any_of(probabilities, [](double share) { return share > 0 && share < 1; })) {
    shares = Race(shares);
  }
  ChooseBest(Where(any, shares, fallback));
}

Symbol FromUnits(Symbol units, std::span<const ActionAxis> axes) {
  std::vector<double> centers;
  std::vector<double> sizes;
  for (const ActionAxis& axis : axes) {
    centers.push_back(axis.center);
    sizes.push_back(axis.unit);
  }
  return units * sizes + centers;
}

Symbol DrawUniform(PolicyGraph& graph, int64_t columns) {
  return graph.observations().Zeros(columns, DType::kFloat64).Apply("RandomUniformLike");
}

}  // namespace rlserve
