#include "server/services/export.h"

#include "agents/export/policy_graph.h"
#include "core/status.h"
#include "core/suggest.h"
#include "server/hosting/agent.h"

namespace rlserve {
namespace {

constexpr size_t kChunkBytes = 1 << 20;

absl::StatusOr<std::string> GreedyModel(Agent& agent) {
  PolicyGraph graph(agent.spaces());
  const std::shared_ptr<const Policy> policy = agent.Freeze(/*greedy=*/true);
  RETURN_IF_ERROR(policy->Export(graph));
  return graph.Serialize({{"agent", agent.name()},
                          {"algorithm", agent.blueprint().algorithm->name},
                          {"observation_space", agent.spaces().observation.ToString()},
                          {"action_space", agent.spaces().action.ToString()}});
}

}  // namespace

absl::Status AnswerExport(Agent& agent, absl::FunctionRef<bool(const v1::ExportResponse&)> send) {
  const absl::StatusOr<std::string> model = GreedyModel(agent);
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
