// A connection to an rlserve server, on which any call of the protocol can be made:
//
//   ASSIGN_OR_RETURN(const Client client, Client::Connect("127.0.0.1:50051"));
//   ASSIGN_OR_RETURN(const auto listing, client.Call(v1::ListAgentsRequest()));
//
// Include the messages that you use. RemoteEnv and RemoteAgent wrap the calls that carry tensors.
#pragma once

#include <string>
#include <type_traits>
#include <utility>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "client/cpp/connection.h"
#include "client/cpp/outage.h"
#include "client/cpp/rpcs.h"
#include "core/status.h"

namespace rlserve {

// A request that names an agent, such as `About<v1::GetAgentRequest>("depot")`.
template <class Request>
Request About(const std::string& agent) {
  Request request;
  request.set_agent(agent);
  return request;
}

// A two-way stream with one response for each request, for one thread at a time. Destroying it
// cancels it.
template <class Request>
class ClientStream {
 public:
  explicit ClientStream(OpenCall call) : call_(std::move(call)) {}

  // An error here is the end of the stream. A refused request is answered in `response.error()`.
  absl::Status Exchange(const Request& request, ResponseTo<Request>& response) {
    return call_.Exchange(request, response);
  }
  // The two halves of Exchange.
  absl::Status Send(const Request& request) { return call_.Send(request); }
  absl::Status Receive(ResponseTo<Request>& response) {
    ASSIGN_OR_RETURN(const bool received, call_.Receive(response));
    return received ? absl::OkStatus() : NotNow("the stream is closed");
  }
  // Returns when the server has ended the stream.
  absl::Status Close() { return call_.Close(); }

 private:
  OpenCall call_;
};

// Thread-safe, and cheap to copy. Its streams may outlive it.
class Client {
 public:
  // The limit to declare in `max_reply_bytes`: a client takes any message that protobuf can.
  static constexpr int64_t kMaxReplyBytes = (int64_t{1} << 31) - 1;

  // `address` is HOST:PORT. UNAVAILABLE if there is no server.
  static absl::StatusOr<Client> Connect(const std::string& address,
                                        const ConnectOptions& options = {}) {
    ASSIGN_OR_RETURN(Connection connection, Connection::Open(address, options));
    return Client(std::move(connection));
  }

  const std::string& address() const { return connection_.address; }
  const Connection& connection() const { return connection_; }

  // Clients on the same connection, with another `call_timeout` or `reconnect`.
  Client WithTimeout(absl::Duration timeout) const {
    Client copy = *this;
    copy.connection_.call_timeout = timeout;
    return copy;
  }
  Client WithReconnect(absl::Duration reconnect) const {
    Client copy = *this;
    copy.connection_.reconnect = reconnect;
    return copy;
  }

  // If the server is lost it waits, and sends the request again where `ResendOf` allows.
  template <class Request>
  absl::StatusOr<ResponseTo<Request>> Call(const Request& request) const {
    static_assert(Rpc<Request>::kKind == RpcKind::kUnary, "this call is a stream");
    const Resend resend = ResendOf(request);
    Outage outage(connection_);
    if (resend == Resend::kNever) RETURN_IF_ERROR(outage.AwaitServer());
    for (;;) {
      ResponseTo<Request> response;
      const absl::Status status =
          OpenCall::Unary(connection_, Rpc<Request>::kPath, request, response);
      if (status.ok()) return response;
      RETURN_IF_ERROR(outage.Ride(status, resend));
    }
  }

  // Makes a call that answers with a stream, and gives `visit` each response. If the server is lost
  // after the first, only WatchRun carries on, since each of its responses stands alone.
  template <class Request, class Visit>
  absl::Status ForEach(const Request& request, Visit visit) const {
    static_assert(Rpc<Request>::kKind == RpcKind::kServerStream, "this is no server stream");
    Outage outage(connection_);
    for (bool begun = false;;) {
      OpenCall call(connection_, Rpc<Request>::kPath);
      call.SendLast(request).IgnoreError();  // Receive gives the same error.
      ResponseTo<Request> response;
      absl::StatusOr<bool> received;
      while ((received = call.Receive(response)).value_or(false)) {
        begun = true;
        outage.End();
        visit(std::as_const(response));
      }
      if (received.ok() || (begun && !std::is_same_v<Request, v1::WatchRunRequest>)) {
        return received.status();
      }
      RETURN_IF_ERROR(outage.Ride(received.status(), ResendOf(request)));
    }
  }

  // This and Open wait for a lost server before they begin, and never after.
  template <class Request>
  ClientStream<Request> OpenStream() const {
    static_assert(Rpc<Request>::kKind == RpcKind::kTwoWayStream, "this is no two-way stream");
    return ClientStream<Request>(Begin(Rpc<Request>::kPath));
  }

  // Starts a call that takes all its requests before it gives its responses.
  template <class Request>
  OpenCall Open() const {
    static_assert(Rpc<Request>::kKind == RpcKind::kChunked, "this call does not come in chunks");
    return Begin(Rpc<Request>::kPath);
  }

 private:
  explicit Client(Connection connection) : connection_(std::move(connection)) {}

  OpenCall Begin(const char* path) const {
    const absl::Status status = Outage(connection_).AwaitServer();
    connection_.RereadToken();  // A stream's requests cannot be sent again with a newer one.
    return status.ok() ? OpenCall(connection_, path) : OpenCall(status);
  }

  Connection connection_;
};

}  // namespace rlserve
