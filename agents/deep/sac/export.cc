// The policy of soft actor-critic in an exported model.
#include <algorithm>

#include "agents/deep/sac/sac_policy.h"
#include "agents/export/choice.h"

namespace rlserve {

absl::Status SacPolicy::Export(PolicyGraph& graph) const {
  const Space& space = graph.action_space();
  const DType widest = std::ranges::max(space.leaves(), {}, &Space::Leaf::dtype).dtype;
  model_.Read([&](const SacModel& model) {
    // A number that is no control gets any column, in units of 0.
    std::vector<int64_t> columns(space.size());
    std::vector<ActionAxis> axes;
    for (const double low : space.low())
      axes.push_back({low, low, low, /*unit=*/0, /*log_unit=*/0});
    for (int column = 0; const auto& [number, axis] : model.controls) {
      columns[number] = column++;
      axes[number] = axis;
    }
    const Symbol inputs = model.encoder.Export(graph.observations());
    const Symbol means = model.actor.Export(model.actor_parameters, inputs).Columns(columns);
    graph.SetActions(FromUnits(ZeroOverflows(means).Apply("Tanh").Cast(widest), axes));
  });
  return absl::OkStatus();
}

}  // namespace rlserve
