// The client's transport. gRPC's headers are slow to compile, so they stop at connection.cc.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/time/time.h"
#include "client/cpp/credentials.h"

namespace google::protobuf {
class MessageLite;
}
namespace grpc {
class Channel;
}

namespace rlserve {

struct ConnectOptions {
  Credentials credentials;
  // For the first connection, which fails at once if it is refused.
  absl::Duration timeout = absl::Seconds(5);
  // For each response. By default ten minutes, and a day where the caller chooses how much work
  // there is: Evaluate, Solve, Search and the uploads.
  std::optional<absl::Duration> call_timeout;
  // How long a call waits for a server that was lost.
  absl::Duration reconnect = absl::Minutes(1);
  // Is given a line for the user when such a wait begins.
  std::function<void(const std::string&)> on_outage;
};

// A channel to one server, which reconnects by itself. Copies share it.
struct Connection {
  class Token;

  // `address` is HOST:PORT. UNAVAILABLE if no server answers, or none that these credentials suit.
  static absl::StatusOr<Connection> Open(const std::string& address, const ConnectOptions& options);

  // OK if the server answers. With `wait`, a refused connection is tried until `timeout`.
  absl::Status Ping(absl::Duration timeout, bool wait) const;
  // False if the token came from no file that can be read again.
  bool RereadToken() const;
  // For each response to a call of `path`.
  absl::Duration Timeout(absl::string_view path) const;

  std::string address;
  std::shared_ptr<grpc::Channel> channel;
  std::shared_ptr<Token> token;
  std::optional<absl::Duration> call_timeout;
  absl::Duration reconnect;
  std::function<void(const std::string&)> on_outage;
};

// One call of any kind, for one thread at a time. Destroying it cancels the call. Each wait for the
// server ends after the connection's timeout with DEADLINE_EXCEEDED. Once it has failed, it returns
// that failure for ever.
class OpenCall {
 public:
  using Message = google::protobuf::MessageLite;

  OpenCall(const Connection& connection, const char* path);
  // One that has failed before it began.
  explicit OpenCall(absl::Status failure);
  OpenCall(OpenCall&&) noexcept;
  OpenCall& operator=(OpenCall&&) noexcept;
  ~OpenCall();

  absl::Status Send(const Message& request);
  // Sends the call's last request, or its only one.
  absl::Status SendLast(const Message& request);
  // False when the server has ended the call successfully.
  absl::StatusOr<bool> Receive(Message& response);
  // One round trip on a two-way stream.
  absl::Status Exchange(const Message& request, Message& response);
  // Ends a two-way stream, and returns when the server has.
  absl::Status Close();

  static absl::Status Unary(const Connection& connection, const char* path, const Message& request,
                            Message& response);

 private:
  class State;

  std::unique_ptr<State> state_;
};

}  // namespace rlserve
