// Words that are right, in the wrong place.
#pragma once

#include "absl/status/status.h"
#include "client/cli/session.h"

namespace rlserve::v1 {
class CreateAgentRequest;
}

namespace rlserve::cli {

// The server's `refusal` of `request`, or better advice if the names that this program knows show
// what was meant. The server has the last word, since it may know other names.
absl::Status ExplainMixUp(const absl::Status& refusal, const v1::CreateAgentRequest& request,
                          const Session& session);

}  // namespace rlserve::cli
