// The calls of AgentService that carry tensors: each checks its request whole, then asks the agent.
#pragma once

#include <memory>

#include "rlserve/v1/agent_service.pb.h"
#include "server/hosting/agents.h"
#include "server/hosting/experience/interaction.h"

namespace rlserve {

absl::Status AnswerAct(Agent& agent, const v1::ActRequest& request, v1::ActResponse& response);
// Once `cancelled` says so, it leaves the rest of its rows to a retry.
absl::Status AnswerUpdate(Agent& agent, const v1::UpdateRequest& request, Allowance allowance,
                          absl::FunctionRef<bool()> cancelled, v1::UpdateResponse& response);
absl::Status AnswerGetValues(Agent& agent, const v1::GetValuesRequest& request,
                             v1::GetValuesResponse& response);
absl::Status AnswerSetValues(Agent& agent, const v1::SetValuesRequest& request,
                             v1::SetValuesResponse& response);

// The session of one StreamAct call.
class ActSession {
 public:
  explicit ActSession(Agents& agents) : agents_(agents) {}

  bool Prepare(const v1::StreamActRequest& request) const {
    return agents_.FindLoaded(request.act().agent()) != nullptr;
  }
  absl::Status Handle(const v1::StreamActRequest& request, v1::StreamActResponse& response) const;

 private:
  Agents& agents_;
};

// The session of one Interact call.
class InteractSession {
 public:
  InteractSession(Agents& agents, Quota& memory, const std::string& client)
      : agents_(agents), memory_(memory, client) {}

  bool Prepare(const v1::InteractRequest&) {
    return interaction_ != nullptr && interaction_->Prepare();
  }
  absl::Status Handle(const v1::InteractRequest& request, v1::InteractResponse& response);
  bool HasSequel() const { return interaction_ != nullptr && interaction_->owes_learning(); }
  void Sequel() { interaction_->Learn(); }

 private:
  absl::Status Open(const v1::InteractRequest::Open& open);
  absl::Status Exchange(const v1::InteractRequest& request, v1::InteractResponse& response);
  absl::Status ReadEvents(const v1::InteractRequest& request);

  Agents& agents_;
  Claim memory_;
  std::unique_ptr<Interaction> interaction_;
  std::optional<Events> events_;
  v1::TensorForm form_ = {};
};

}  // namespace rlserve
