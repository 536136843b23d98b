// Riding out the loss of a server.
#pragma once

#include <optional>
#include <string_view>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "client/cpp/connection.h"
#include "client/cpp/rpcs.h"

namespace rlserve {

// What may be done about a call whose server is lost, perhaps after it did the work.
enum class Resend {
  kFreely,     // Twice does no more than once.
  kNever,      // So it is best sent when the server is known to be there.
  kPointless,  // It is about environments, which died with the server.
};

template <class Request>
Resend ResendOf([[maybe_unused]] const Request& request) {
  const std::string_view path = Rpc<Request>::kPath;
  const std::string_view method = path.substr(path.rfind('/') + 1);
  if constexpr (requires { request.sequence(); }) {
    if (request.sequence() != 0) return Resend::kFreely;
  } else if constexpr (requires { request.exist_ok(); }) {
    if (request.exist_ok() && !request.name().empty()) return Resend::kFreely;
  } else if constexpr (requires { request.handle(); }) {
    return Resend::kPointless;
  }
  for (const std::string_view start :
       {"List", "Get", "Watch", "Act", "Search", "Evaluate", "Export", "SetValues", "SaveAgent",
        "StopRun", "SubmitGames"}) {
    if (method.starts_with(start)) return Resend::kFreely;
  }
  return Resend::kNever;
}

// The attempts at one piece of work, which together may wait for `Connection::reconnect`.
class Outage {
 public:
  explicit Outage(const Connection& connection) : connection_(connection) {}

  // Returns OK when another attempt is worth making, and otherwise the error to give up with. A
  // call that was refused for its token did nothing, so it is tried again with the file's latest.
  absl::Status Ride(const absl::Status& failure, Resend resend = Resend::kFreely);
  // Returns once the server is known to be there.
  absl::Status AwaitServer();
  // The server has answered, so its next loss is a new outage.
  void End() { deadline_.reset(); }

 private:
  const Connection& connection_;
  std::optional<absl::Time> deadline_;
  absl::Duration pause_;
  bool reread_token_ = false;
};

}  // namespace rlserve
