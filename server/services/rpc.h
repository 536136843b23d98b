// What every RPC does at the edge: it is admitted, counted, timed, and given a gRPC status.
#pragma once

#include <grpcpp/server_context.h>
#include <grpcpp/support/status.h>

#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "server/metrics/counters.h"

namespace rlserve {

struct Host;

// Runs the handler of a call to `method`, such as "EnvService/Step", unless there are too many.
grpc::Status Answer(Host& host, const grpc::ServerContext& context, const std::string& method,
                    absl::FunctionRef<absl::Status()> handler);

// Answer for a call that never waits for another, so that those that do cannot shut it out.
grpc::Status AnswerPromptly(Host& host, const grpc::ServerContext& context,
                            const std::string& method, absl::FunctionRef<absl::Status()> handler);

// Answer for a streaming call, which counts as an open stream instead.
grpc::Status AnswerStream(Host& host, grpc::ServerContext& context, const std::string& method,
                          absl::FunctionRef<absl::Status()> handler);

grpc::Status ToGrpc(const absl::Status& status);

// Runs and counts one call, or one request of a stream.
absl::Status Counted(MethodCounters& counters, absl::FunctionRef<absl::Status()> handler);

}  // namespace rlserve
