// What every RPC does at the edge: it is counted, timed, and given a gRPC status.
#pragma once

#include <grpcpp/support/status.h>

#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "server/metrics/counters.h"

namespace rlserve {

// Runs the handler of a call to `method`, such as "EnvService/Step".
grpc::Status Answer(Counters& counters, const std::string& method,
                    absl::FunctionRef<absl::Status()> handler);

// Answer for a streaming call, which also counts as an open stream while it lasts.
grpc::Status AnswerStream(Counters& counters, const std::string& method,
                          absl::FunctionRef<absl::Status()> handler);

// Runs and counts one call, or one request of a stream.
absl::Status Counted(MethodCounters& counters, absl::FunctionRef<absl::Status()> handler);

}  // namespace rlserve
