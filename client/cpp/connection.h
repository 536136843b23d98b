// The client's transport. gRPC's headers are slow to compile, so they stop at connection.cc.
#pragma once

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "absl/time/time.h"

namespace google::protobuf {
class MessageLite;
}
namespace grpc {
class Channel;
}

namespace rlserve {

// A channel to one server, which reconnects by itself. Copies share it.
struct Connection {
  // `address` is HOST:PORT. UNAVAILABLE at once if the connection is refused, and after `timeout`
  // if nothing answers.
  static absl::StatusOr<Connection> Open(const std::string& address, absl::Duration timeout);

  std::string address;
  std::shared_ptr<grpc::Channel> channel;
};

// One call of any kind, for one thread at a time. Destroying it cancels the call. Each wait for the
// server ends after `timeout` with DEADLINE_EXCEEDED. Once it has failed, it returns that failure
// for ever.
class OpenCall {
 public:
  using Message = google::protobuf::MessageLite;

  OpenCall(const Connection& connection, const char* path, absl::Duration timeout);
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

  static absl::Status Unary(const Connection& connection, const char* path, absl::Duration timeout,
                            const Message& request, Message& response);

 private:
  class State;

  std::unique_ptr<State> state_;
};

}  // namespace rlserve
