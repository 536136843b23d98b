#include "server/services/rpc.h"

#include "server/hosting/guard.h"
#include "server/hosting/host.h"

namespace rlserve {
namespace {

// gRPC starts a thread for each such call, so the quota is what bounds its threads.
grpc::Status AnswerWithin(Quota& quota, const grpc::ServerContext& context,
                          MethodCounters& counters, absl::FunctionRef<absl::Status()> handler) {
  return ToGrpc(Counted(counters, [&] {
    Claim claim(quota, context.peer());
    RETURN_IF_ERROR(claim.Add(1, "this call"));
    return handler();
  }));
}

}  // namespace

absl::Status Counted(MethodCounters& counters, absl::FunctionRef<absl::Status()> handler) {
  const auto start = std::chrono::steady_clock::now();
  absl::Status status = GuardMemory(handler);
  counters.Count(status.code(), std::chrono::steady_clock::now() - start);
  return status;
}

grpc::Status ToGrpc(const absl::Status& status) {
  // A status travels as metadata, of which clients accept 8 KiB, and escaping can triple its size.
  constexpr size_t kLongestMessage = 2000;
  return {static_cast<grpc::StatusCode>(status.code()),
          std::string(status.message().substr(0, kLongestMessage))};
}

grpc::Status Answer(Host& host, const grpc::ServerContext& context, const std::string& method,
                    absl::FunctionRef<absl::Status()> handler) {
  return AnswerWithin(host.quotas.calls, context, host.counters.methods[method], handler);
}

grpc::Status AnswerPromptly(Host& host, const grpc::ServerContext& context,
                            const std::string& method, absl::FunctionRef<absl::Status()> handler) {
  return AnswerWithin(host.quotas.prompt_calls, context, host.counters.methods[method], handler);
}

grpc::Status AnswerStream(Host& host, grpc::ServerContext& context, const std::string& method,
                          absl::FunctionRef<absl::Status()> handler) {
  MethodCounters& calls = host.counters.methods[method];
  calls.streams = true;
  return AnswerWithin(host.quotas.streams, context, calls, [&] {
    const Contribution open(calls.open_streams);
    const Role needed = RoleFor("/rlserve.v1." + method).value_or(Role::kAdmin);
    const OpenStreams::Entry entry(host.open_streams, context, needed);
    return handler();
  });
}

}  // namespace rlserve
