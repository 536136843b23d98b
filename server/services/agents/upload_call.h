// AgentService.Upload.
#pragma once

#include "absl/functional/function_ref.h"
#include "rlserve/v1/agent_service.pb.h"
#include "server/hosting/agents.h"

namespace rlserve {

// `receive` reads the next request, and returns false when there are no more.
absl::Status AnswerUpload(Agents& agents, const Workshop& workshop,
                          absl::FunctionRef<bool(v1::UploadRequest&)> receive,
                          absl::FunctionRef<bool()> cancelled, v1::UploadResponse& response);

}  // namespace rlserve
