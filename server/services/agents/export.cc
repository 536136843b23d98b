#include "server/services/agents/export.h"

#include "agents/export/policy_graph.h"
#include "core/status.h"
#include "core/suggest.h"
#include "server/hosting/agent/agent.h"
#include "server/services/computation.h"

namespace rlserve {
namespace {

constexpr size_t kChunkBytes = 1 << 20;

absl::StatusOr<std::string> GreedyModel(Agent& agent, Computation& computation) {
  // A double in the frozen policy, in the graph and in the file.
  constexpr double kBytesPerWeight = 3 * sizeof(double);
  RETURN_IF_ERROR(computation.AwaitTurn());
  RETURN_IF_ERROR(computation.allowance().Reserve(
      kBytesPerWeight * static_cast<double>(agent.Summary().parameters()), "its model"));
  PolicyGraph graph(agent.spaces());
  const std::shared_ptr<const Policy> policy = agent.Freeze(/*greedy=*/true);
  if (computation.Cancelled()) return absl::CancelledError();
  RETURN_IF_ERROR(policy->Export(graph));
  return graph.Serialize({{"agent", agent.name()},
                          {"algorithm", agent.blueprint().algorithm->name},
                          {"observation_space", agent.spaces().observation.ToString()},
                          {"action_space", agent.spaces().action.ToString()}});
}

}  // namespace

absl::Status AnswerExport(Agent& agent, Computation& computation,
                          absl::FunctionRef<bool(const v1::ExportResponse&)> send) {
  const absl::StatusOr<std::string> model = GreedyModel(agent, computation);
  if (!model.ok()) {
    return Annotate(model.status(), absl::StrCat("cannot export the agent ", Quote(agent.name())));
  }
  v1::ExportResponse response;
  for (size_t start = 0; start < model->size(); start += kChunkBytes) {
    response.mutable_chunk()->assign(*model, start, kChunkBytes);
    if (!send(response)) return absl::CancelledError();
  }
  return absl::OkStatus();
}

}  // namespace rlserve
