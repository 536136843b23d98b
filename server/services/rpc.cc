#include "server/services/rpc.h"

#include "server/hosting/guard.h"

namespace rlserve {

absl::Status Counted(MethodCounters& counters, absl::FunctionRef<absl::Status()> handler) {
  const auto start = std::chrono::steady_clock::now();
  absl::Status status = GuardMemory(handler);
  counters.Count(status.code(), std::chrono::steady_clock::now() - start);
  return status;
}

grpc::Status Answer(Counters& counters, const std::string& method,
                    absl::FunctionRef<absl::Status()> handler) {
  // A status travels as metadata, of which clients accept 8 KiB, and escaping can triple its size.
  constexpr size_t kLongestMessage = 2000;
  const absl::Status status = Counted(counters.methods[method], handler);
  return {static_cast<grpc::StatusCode>(status.code()),
          std::string(status.message().substr(0, kLongestMessage))};
}

grpc::Status AnswerStream(Counters& counters, const std::string& method,
                          absl::FunctionRef<absl::Status()> handler) {
  MethodCounters& calls = counters.methods[method];
  calls.streams = true;
  const Contribution open(calls.open_streams);
  return Answer(counters, method, handler);
}

}  // namespace rlserve
