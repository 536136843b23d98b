// The policy of PPO, A2C and IMPALA in an exported model.
#include <algorithm>

#include "agents/deep/on_policy/actor_critic_policy.h"
#include "agents/export/choice.h"

namespace rlserve {
namespace {

using Amount = ActionDistribution::Amount;
using Choice = ActionDistribution::Choice;

// Neighbours with as many choices as each other are decided together.
Symbol Likeliest(std::span<const Choice> choices, Symbol outputs) {
  std::vector<Symbol> parts;
  for (auto first = choices.begin(); first != choices.end();) {
    const int count = first->count;
    const auto end =
        std::find_if(first, choices.end(), [&](const Choice& it) { return it.count != count; });
    const int64_t numbers = end - first;
    const Symbol legal = outputs.graph().mask().Columns(first->output, numbers * count);
    const Symbol scores = RuleOutIllegal(outputs.Columns(first->output, numbers * count), legal);
    parts.push_back(scores.Reshape({-1, count}).ArgMax().Reshape({-1, numbers}));
    first = end;
  }
  return Join(parts);
}

Symbol Means(std::span<const Amount> amounts, Symbol outputs, DType dtype) {
  constexpr double kMaxMean = ActionDistribution::kMaxMean;
  std::vector<ActionAxis> axes;
  for (const Amount& amount : amounts) axes.push_back(amount.axis);
  const Symbol means = outputs.Columns(amounts.front().output, std::ssize(amounts));
  const Symbol actions = FromUnits(means.Cast(RealTypeFor(dtype)).Clamp(-kMaxMean, kMaxMean), axes);
  return IsReal(dtype) ? actions : actions.Apply("Round");
}

}  // namespace

absl::Status ActorCriticPolicy::Export(PolicyGraph& graph) const {
  model_.Read([&](const ActorCritic& model) {
    Symbol inputs = model.encoder.Export(graph.observations());
    if (model.gru) {
      const Symbol memory = graph.AddMemory(memory_size_).Clamp(-1.0, 1.0);
      inputs = ZeroOverflows(model.gru->Export(model.greedy_gru_parameters, inputs, memory));
    }
    const Symbol outputs = ZeroOverflows(model.actor.Export(model.greedy_parameters, inputs));
    const Space& space = graph.action_space();
    std::span<const Choice> choices = model.distribution.choices();
    std::span<const Amount> amounts = model.distribution.amounts();
    for (const Space::Leaf& leaf : space.leaves()) {
      if (leaf.kind == Space::Kind::kBox) {
        graph.SetActions(leaf, Means(amounts.first(leaf.size), outputs, leaf.dtype));
        amounts = amounts.subspan(leaf.size);
      } else {
        graph.SetActions(leaf, Likeliest(choices.first(leaf.size), outputs) +
                                   space.low().subspan(leaf.offset, leaf.size));
        choices = choices.subspan(leaf.size);
      }
    }
    if (model.gru) graph.SetNextMemory(inputs, memory_size_);
  });
  return absl::OkStatus();
}

}  // namespace rlserve
