// The calls of AgentService that carry tensors: each checks its request whole, then asks the agent.
#pragma once

#include <memory>

#include "rlserve/v1/agent_service.pb.h"
#include "server/hosting/agents.h"
#include "server/hosting/interaction.h"

namespace rlserve {

absl::Status AnswerAct(Agent& agent, const v1::ActRequest& request, v1::ActResponse& response);
absl::Status AnswerUpdate(Agent& agent, const v1::UpdateRequest& request,
                          v1::UpdateResponse& response);
absl::Status AnswerGetValues(Agent& agent, const v1::GetValuesRequest& request,
                             v1::GetValuesResponse& response);
absl::Status AnswerSetValues(Agent& agent, const v1::SetValuesRequest& request,
                             v1::SetValuesResponse& response);

// The session of one Interact call.
class InteractSession {
 public:
  explicit InteractSession(Agents& agents) : agents_(agents) {}

  bool Prepare(const v1::InteractRequest&) {
    return interaction_ != nullptr && interaction_->Prepare();
  }
  absl::Status Handle(const v1::InteractRequest& request, v1::InteractResponse& response);

 private:
  absl::Status Open(const v1::InteractRequest::Open& open);
  absl::Status Exchange(const v1::InteractRequest& request, v1::InteractResponse& response);
  absl::Status ReadEvents(const v1::InteractRequest& request);

  Agents& agents_;
  std::unique_ptr<Interaction> interaction_;
  std::optional<Events> events_;
  v1::TensorForm form_ = {};
};

}  // namespace rlserve
