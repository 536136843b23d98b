// The policies of value-based agents in an exported model.
#include "agents/export/choice.h"
#include "agents/td/given_policy.h"
#include "agents/td/value_policy.h"
#include "core/status.h"

namespace rlserve {

absl::Status ValuePolicy::Export(PolicyGraph& graph) const {
  if (options_.given) return options_.given->Export(graph);
  const ShortLock::Reading hold(values_.lock());
  Symbol values = values_.approximator().Export(graph.observations());
  if (values_.outputs() > action_count_) {
    values = (values.Columns(0, action_count_) + values.Columns(action_count_, action_count_)) / 2;
  }
  ChooseBest(values);
  graph.SetActionValues(values);
  return absl::OkStatus();
}

absl::Status GivenPolicy::Export(PolicyGraph& graph) const {
  if (borrowed_explores_) {
    return NotNow("it follows another agent's exploring policy, and only greedy ones are exported");
  }
  if (borrowed_) return borrowed_->Export(graph);
  if (states_) {
    ChooseFromTable(graph, table_, /*fallback=*/0);
  } else if (enumerable()) {
    ChooseBest(DrawUniform(graph, actions_->count()));
  } else {
    const Space& box = spaces_.action;
    const Symbol shares = DrawUniform(graph, box.size());
    graph.SetActions(shares * box.high() - (shares - 1) * box.low());
  }
  return absl::OkStatus();
}

}  // namespace rlserve
