// A deep Q-learner's policy in an exported model.
#include <numeric>

#include "agents/deep/q_policy.h"
#include "agents/export/choice.h"

namespace rlserve {

Symbol QFunction::Export(const SymbolBatch& observations) const {
  Symbol heads = network_.Export(parameters_, encoder_.Export(observations));
  if (categorical()) heads = heads.Reshape({-1, heads_.actions + heads_.dueling, heads_.atoms});
  if (heads_.dueling) {
    const Symbol advantages = heads.Columns(0, heads_.actions);
    heads = advantages + (heads.Columns(heads_.actions, 1) - advantages.Reduce("ReduceMean"));
  }
  if (!categorical()) return heads;
  std::vector<double> positions(heads_.atoms);
  std::iota(positions.begin(), positions.end(), 0);
  return heads.Apply("Softmax").Apply("MatMul", {positions});
}

absl::Status QPolicy::Export(PolicyGraph& graph) const {
  function_.Read([&](const QFunction& function) {
    const Symbol outputs = ZeroOverflows(function.Export(graph.observations()));
    ChooseBest(outputs);
    graph.SetActionValues(outputs * function.units().unit + function.units().origin);
  });
  return absl::OkStatus();
}

}  // namespace rlserve
