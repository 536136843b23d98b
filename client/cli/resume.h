// Whether a command that names an existing agent agrees with it.
#pragma once

#include "client/cpp/client.h"
#include "rlserve/v1/agent_service.pb.h"

namespace rlserve::cli {

// `wanted` may repeat any of what `agent` was made with. An error names the first difference.
absl::Status CheckResumable(const Client& client, const v1::CreateAgentRequest& wanted,
                            const v1::AgentInfo& agent);

}  // namespace rlserve::cli
