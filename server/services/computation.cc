#include "server/services/computation.h"

#include <grpcpp/server_context.h>

#include <utility>

namespace rlserve {

Computation::Computation(Quotas& quotas, const grpc::ServerContext& context)
    : Computation(quotas, context.peer(), [&context] { return context.IsCancelled(); }) {}

Computation::Computation(Quotas& quotas, const std::string& client, std::function<bool()> gave_up)
    : gave_up_(std::move(gave_up)), turn_(quotas.computations, client), memory_(quotas.memory) {}

absl::Status Computation::AwaitTurn() {
  return turn_.Await(1, [this] { return Cancelled(); });
}

bool Computation::Cancelled() {
  // Asking gRPC polls a completion queue.
  constexpr auto kPollInterval = std::chrono::milliseconds(1);
  if (const Clock::time_point now = Clock::now(); !cancelled_ && now >= next_poll_) {
    next_poll_ = now + kPollInterval;
    cancelled_ = gave_up_();
  }
  return cancelled_;
}

}  // namespace rlserve
