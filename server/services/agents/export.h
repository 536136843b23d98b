// AgentService's Export call.
#pragma once

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "rlserve/v1/agent_service.pb.h"

namespace rlserve {

class Agent;
class Computation;

// Learning waits only while the policy is copied. `send` returns false once the client has gone.
absl::Status AnswerExport(Agent& agent, Computation& computation,
                          absl::FunctionRef<bool(const v1::ExportResponse&)> send);

}  // namespace rlserve
