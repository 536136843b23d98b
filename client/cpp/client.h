// A connection to an rlserve server, on which any call of the protocol can be made:
//
//   ASSIGN_OR_RETURN(const Client client, Client::Connect("127.0.0.1:50051"));
//   ASSIGN_OR_RETURN(const auto listing, client.Call(v1::ListAgentsRequest()));
//
// Include the messages that you use. RemoteEnv and RemoteAgent wrap the calls that carry tensors.
#pragma once

#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "client/cpp/connection.h"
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
                                        absl::Duration timeout = absl::Seconds(5)) {
    ASSIGN_OR_RETURN(Connection connection, Connection::Open(address, timeout));
    return Client(std::move(connection));
  }

  const std::string& address() const { return connection_.address; }

  // A client on the same connection that waits this long, instead of a minute, for each response.
  Client WithTimeout(absl::Duration timeout) const {
    Client copy = *this;
    copy.timeout_ = timeout;
    return copy;
  }

  template <class Request>
  absl::StatusOr<ResponseTo<Request>> Call(const Request& request) const {
    static_assert(Rpc<Request>::kKind == RpcKind::kUnary, "this call is a stream");
    ResponseTo<Request> response;
    RETURN_IF_ERROR(OpenCall::Unary(connection_, Rpc<Request>::kPath, timeout_, request, response));
    return response;
  }

  // Makes a call that answers with a stream, and gives `visit` each response.
  template <class Request, class Visit>
  absl::Status ForEach(const Request& request, Visit visit) const {
    static_assert(Rpc<Request>::kKind == RpcKind::kServerStream, "this is no server stream");
    OpenCall call(connection_, Rpc<Request>::kPath, timeout_);
    RETURN_IF_ERROR(call.SendLast(request));
    for (ResponseTo<Request> response;;) {
      ASSIGN_OR_RETURN(const bool received, call.Receive(response));
      if (!received) return absl::OkStatus();
      visit(std::as_const(response));
    }
  }

  template <class Request>
  ClientStream<Request> OpenStream() const {
    static_assert(Rpc<Request>::kKind == RpcKind::kTwoWayStream, "this is no two-way stream");
    return ClientStream<Request>(OpenCall(connection_, Rpc<Request>::kPath, timeout_));
  }

  // Starts a call that takes all its requests before it gives its responses.
  template <class Request>
  OpenCall Open() const {
    static_assert(Rpc<Request>::kKind == RpcKind::kChunked, "this call does not come in chunks");
    return {connection_, Rpc<Request>::kPath, timeout_};
  }

 private:
  explicit Client(Connection connection) : connection_(std::move(connection)) {}

  Connection connection_;
  absl::Duration timeout_ = absl::Minutes(1);
};

}  // namespace rlserve
