#include "server/services/computation.h"

#include <grpcpp/server_context.h>

namespace rlserve {

Computation::Computation(Quotas& quotas, const grpc::ServerContext& context)
    : context_(context), turn_(quotas.computations, context.peer()), memory_(quotas.memory) {}

absl::Status Computation::AwaitTurn() {
  return turn_.Await(1, [this] { return Cancelled(); });
}

bool Computation::Cancelled() {
  // Asking gRPC polls a completion queue.
  constexpr auto kPollInterval = std::chrono::milliseconds(1);
  if (const Clock::time_point now = Clock::now(); !cancelled_ && now >= next_poll_) {
    next_poll_ = now + kPollInterval;
    cancelled_ = context_.IsCancelled();
  }
  return cancelled_;
}

}  // namespace rlserve
