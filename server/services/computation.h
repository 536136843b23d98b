// A call that keeps a core busy for long: a solution, an evaluation, a search or an export.
#pragma once

#include <chrono>
#include <functional>
#include <string>

#include "absl/status/status.h"
#include "core/allowance.h"
#include "server/hosting/quotas.h"

namespace grpc {
class ServerContext;
}

namespace rlserve {

// Holds one of its client's turns, and the memory that the work reserves. Not thread-safe.
class Computation {
 public:
  Computation(Quotas& quotas, const grpc::ServerContext& context);
  // For a caller other than gRPC's.
  Computation(Quotas& quotas, const std::string& client, std::function<bool()> gave_up);

  // Returns once its client has few enough others under way, or has given up.
  absl::Status AwaitTurn();
  Allowance allowance() { return Allowance(memory_); }
  // Whether the client has given up, or its deadline has passed. Cheap enough for an inner loop.
  bool Cancelled();

 private:
  using Clock = std::chrono::steady_clock;

  const std::function<bool()> gave_up_;
  Claim turn_;
  Claim memory_;
  Clock::time_point next_poll_;
  bool cancelled_ = false;
};

}  // namespace rlserve
