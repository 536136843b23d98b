// The calls of AgentService that carry tensors: each checks its request whole, then asks the agent.
#pragma once

#include <atomic>
#include <chrono>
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

// When any StreamAct last had a request. It shares its polling thread with Interact, which keeps
// learning off that thread meanwhile, so that acting waits for no gradient step. Thread-safe.
class ActTraffic {
 public:
  void Note() { last_ = Clock::now(); }
  bool recent() const { return Clock::now() < last_.load() + std::chrono::seconds(1); }

 private:
  using Clock = std::chrono::steady_clock;

  std::atomic<Clock::time_point> last_ = Clock::time_point::min();
};

// The session of one StreamAct call.
class ActSession {
 public:
  ActSession(Agents& agents, ActTraffic& traffic) : agents_(agents), traffic_(traffic) {}

  bool Prepare(const v1::StreamActRequest& request) const {
    return agents_.FindLoaded(request.act().agent()) != nullptr;
  }
  absl::Status Handle(const v1::StreamActRequest& request, v1::StreamActResponse& response) const;

 private:
  Agents& agents_;
  ActTraffic& traffic_;
};

// The session of one Interact call.
class InteractSession {
 public:
  InteractSession(Agents& agents, const ActTraffic& acts, Quota& memory, const std::string& client)
      : agents_(agents), acts_(acts), memory_(memory, client) {}

  bool Prepare(const v1::InteractRequest&) {
    return interaction_ != nullptr && (interaction_->real_time() || !acts_.recent()) &&
           interaction_->Prepare();
  }
  absl::Status Handle(const v1::InteractRequest& request, v1::InteractResponse& response);
  bool HasSequel() const { return interaction_ != nullptr && interaction_->owes_learning(); }
  void Sequel() { interaction_->Learn(); }

 private:
  absl::Status Open(const v1::InteractRequest::Open& open);
  absl::Status Exchange(const v1::InteractRequest& request, v1::InteractResponse& response);
  absl::Status ReadEvents(const v1::InteractRequest& request);

  Agents& agents_;
  const ActTraffic& acts_;
  Claim memory_;
  std::unique_ptr<Interaction> interaction_;
  std::optional<Events> events_;
  v1::TensorForm form_ = {};
};

}  // namespace rlserve
