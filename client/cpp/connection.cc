#include "client/cpp/connection.h"

#include <grpcpp/create_channel.h>
#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/impl/codegen/proto_utils.h>
#include <grpcpp/security/credentials.h>

#include <filesystem>
#include <optional>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/clock.h"
#include "core/status.h"
#include "core/suggest.h"
#include "google/protobuf/empty.pb.h"

namespace rlserve {
namespace {

using Message = OpenCall::Message;
using Stub = grpc::TemplatedGenericStub<Message, Message>;

// The farthest time point is gRPC's "never", and an infinite duration saturates to it.
std::chrono::system_clock::time_point After(absl::Duration timeout) {
  return absl::ToChronoTime(absl::Now() + timeout);
}

absl::Status TimedOut(absl::string_view address, absl::Duration timeout) {
  return absl::DeadlineExceededError(absl::StrCat(
      "the server at ", address, " did not answer within ", absl::FormatDuration(timeout)));
}

absl::Status FromGrpc(const grpc::Status& status, absl::string_view address) {
  const absl::Status result(static_cast<absl::StatusCode>(status.error_code()),
                            status.error_message());
  if (absl::IsUnavailable(result)) {
    return Annotate(result, absl::StrCat("lost the server at ", address));
  }
  if (absl::IsUnauthenticated(result)) {
    const char* advice = absl::EndsWith(result.message(), "certificate") ? "; give --cert and --key"
                         : absl::EndsWith(result.message(), "token")
                             ? "; give one that it has with --token-file, or in RLSERVE_TOKEN"
                             : "";
    return absl::UnauthenticatedError(absl::StrCat(result.message(), advice));
  }
  if (absl::IsUnimplemented(result) && result.message().empty()) {
    return absl::UnimplementedError(absl::StrCat(
        "the server at ", address, " does not know this call; is it an rlserve of this version?"));
  }
  if (absl::StrContains(result.message(), "Received message larger than max")) {
    return TooLarge(result.message(),
                    "; send less at a time, or raise the server's --limit request_bytes=VALUE");
  }
  if (absl::IsInternal(result) && result.message().empty()) {
    return absl::InternalError("the server could not parse the request; all text must be UTF-8");
  }
  return result;
}

std::shared_ptr<grpc::Channel> MakeChannel(const std::string& address, const Secrets& secrets) {
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(-1);
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, !IsLoopback(address));
  // Neither is used, and both would do work for every message.
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  arguments.SetInt(GRPC_ARG_ENABLE_CHANNELZ, 0);
  // In the shared pool, a new client would inherit the back-off of one that failed.
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 2000);
  // A server that comes back may have another address, which gRPC would look up only after 30 s.
  arguments.SetInt(GRPC_ARG_DNS_MIN_TIME_BETWEEN_RESOLUTIONS_MS, 2000);
  // Pings during a call tell a server that is frozen or cut off from one that is busy.
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, 10'000);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, 20'000);
  arguments.SetInt("grpc.http2.ping_timeout_ms", 20'000);  // Its name in newer versions.
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  if (!secrets.source.tls_name.empty()) arguments.SetSslTargetNameOverride(secrets.source.tls_name);
  const auto credentials = secrets.source.tls
                               ? grpc::SslCredentials({secrets.ca, secrets.key, secrets.cert})
                               : grpc::InsecureChannelCredentials();
  // The scheme keeps a host called "unix" or "xds" from being taken for one.
  return grpc::CreateCustomChannel("dns:///" + address, credentials, arguments);
}

// Makes a unary call on the calling thread.
grpc::Status Ask(const Connection& connection, grpc::ClientContext& context, const char* path,
                 const Message& request, Message& response) {
  grpc::CompletionQueue queue;
  const auto call = Stub(connection.channel).PrepareUnaryCall(&context, path, request, &queue);
  call->StartCall();
  grpc::Status status;
  void* tag = &status;
  call->Finish(&response, &status, tag);
  bool ok = false;
  queue.Next(&tag, &ok);
  queue.Shutdown();
  return status;
}

}  // namespace

class Connection::Token {
 public:
  explicit Token(const Credentials& source) : file_(source.token_file), text_(source.token) {}

  void AddTo(grpc::ClientContext& context) const {
    const absl::ReaderMutexLock lock(&mutex_);
    if (!text_.empty()) context.AddMetadata("authorization", "Bearer " + text_);
  }

  bool Reread() {
    // A pipe would have nothing more to say, or never say it.
    if (std::error_code ignored; !std::filesystem::is_regular_file(file_, ignored)) return false;
    const absl::StatusOr<std::string> text = ReadTokenFile(file_);
    const absl::MutexLock lock(&mutex_);
    if (text.ok()) text_ = *text;
    return text.ok();
  }

 private:
  const std::string file_;
  mutable absl::Mutex mutex_;
  std::string text_ ABSL_GUARDED_BY(mutex_);
};

absl::StatusOr<Connection> Connection::Open(const std::string& address,
                                            const ConnectOptions& options) {
  const size_t colon = address.rfind(':');
  int port = 0;
  if (colon == 0 || colon == std::string::npos || absl::StrContains(address, '/') ||
      !absl::SimpleAtoi(address.substr(colon + 1), &port) || port < 1 || port > 65535) {
    return Invalid("the address ", Quote(address), " must be HOST:PORT, such as 127.0.0.1:50051");
  }
  ASSIGN_OR_RETURN(const Secrets secrets, Secrets::Load(options.credentials, address));
  Connection connection{.address = address,
                        .channel = MakeChannel(address, secrets),
                        .token = std::make_shared<Token>(secrets.source),
                        .call_timeout = options.call_timeout,
                        .reconnect = options.reconnect,
                        .on_outage = options.on_outage};
  const absl::Status status = connection.Ping(options.timeout, /*wait=*/false);
  if (!status.ok()) return absl::UnavailableError(secrets.Diagnose(address, status.message()));
  return connection;
}

absl::Status Connection::Ping(absl::Duration timeout, bool wait) const {
  grpc::ClientContext context;
  context.set_deadline(After(timeout));
  context.set_wait_for_ready(wait);
  const google::protobuf::Empty request;
  google::protobuf::Empty response;
  const grpc::Status status =
      Ask(*this, context, "/grpc.health.v1.Health/Check", request, response);
  if (status.error_code() == grpc::DEADLINE_EXCEEDED) return TimedOut(address, timeout);
  return status.error_code() == grpc::UNAVAILABLE ? FromGrpc(status, address) : absl::OkStatus();
}

bool Connection::RereadToken() const { return token->Reread(); }

absl::Duration Connection::Timeout(absl::string_view path) const {
  if (call_timeout) return *call_timeout;
  for (const char* method : {"/Evaluate", "/Solve", "/Search", "/Sit", "/Upload", "/UploadGames"}) {
    if (absl::EndsWith(path, method)) return absl::Hours(24);
  }
  return absl::Minutes(10);
}

// The asynchronous API, driven by the calling thread: unlike the blocking one, it can limit each
// wait, and can ask for a reply before the request has gone.
class OpenCall::State {
 public:
  explicit State(absl::Status failure) : end_(std::move(failure)) {}
  State(const Connection& connection, const char* path)
      : address_(connection.address), timeout_(connection.Timeout(path)) {
    connection.token->AddTo(context_);
    // The headers go with the first request, so starting has nothing to wait for.
    context_.set_initial_metadata_corked(true);
    stream_ = Stub(connection.channel).PrepareCall(&context_, path, &queue_);
    stream_->StartCall(nullptr);
  }

  ~State() {
    if (!end_) {
      context_.TryCancel();
      Finish().IgnoreError();
    }
    queue_.Shutdown();
  }

  // Runs `start`, which begins `count` operations on the stream, and waits for them. False if the
  // stream has ended.
  template <class Start>
  bool Perform(int count, Start start) {
    if (end_) return false;
    start(*stream_, this);
    return Await(count);
  }

  // How the call ended. Only after Perform has returned false.
  absl::Status Finish() {
    if (!end_) {
      grpc::Status status;
      stream_->Finish(&status, this);
      Await(1);
      end_ = timed_out_ ? TimedOut(address_, timeout_) : FromGrpc(status, address_);
    }
    return *end_;
  }

  // The same, when a message was due.
  absl::Status FinishEarly() {
    RETURN_IF_ERROR(Finish());
    return NotNow("the stream is closed");
  }

 private:
  bool Await(int count) {
    bool all_ok = true;
    while (count > 0) {
      void* tag = nullptr;
      bool ok = false;
      const auto deadline = After(timed_out_ ? absl::InfiniteDuration() : timeout_);
      if (queue_.AsyncNext(&tag, &ok, deadline) == grpc::CompletionQueue::TIMEOUT) {
        timed_out_ = true;
        context_.TryCancel();
      } else {
        all_ok &= ok;
        --count;
      }
    }
    return all_ok && !timed_out_;
  }

  std::string address_;
  absl::Duration timeout_;
  grpc::CompletionQueue queue_;
  grpc::ClientContext context_;
  std::unique_ptr<grpc::ClientAsyncReaderWriter<Message, Message>> stream_;
  bool timed_out_ = false;
  std::optional<absl::Status> end_;
};

OpenCall::OpenCall(const Connection& connection, const char* path)
    : state_(std::make_unique<State>(connection, path)) {}
OpenCall::OpenCall(absl::Status failure) : state_(std::make_unique<State>(std::move(failure))) {}
OpenCall::OpenCall(OpenCall&&) noexcept = default;
OpenCall& OpenCall::operator=(OpenCall&&) noexcept = default;
OpenCall::~OpenCall() = default;

absl::Status OpenCall::Send(const Message& request) {
  const auto write = [&](auto& stream, void* tag) { stream.Write(request, tag); };
  return state_->Perform(1, write) ? absl::OkStatus() : state_->FinishEarly();
}

absl::Status OpenCall::SendLast(const Message& request) {
  const auto write = [&](auto& stream, void* tag) { stream.WriteLast(request, {}, tag); };
  return state_->Perform(1, write) ? absl::OkStatus() : state_->FinishEarly();
}

absl::StatusOr<bool> OpenCall::Receive(Message& response) {
  if (state_->Perform(1, [&](auto& stream, void* tag) { stream.Read(&response, tag); }))
    return true;
  RETURN_IF_ERROR(state_->Finish());
  return false;
}

absl::Status OpenCall::Exchange(const Message& request, Message& response) {
  const auto write_and_read = [&](auto& stream, void* tag) {
    stream.Write(request, tag);
    stream.Read(&response, tag);
  };
  return state_->Perform(2, write_and_read) ? absl::OkStatus() : state_->FinishEarly();
}

absl::Status OpenCall::Close() {
  state_->Perform(1, [](auto& stream, void* tag) { stream.WritesDone(tag); });
  return state_->Finish();
}

absl::Status OpenCall::Unary(const Connection& connection, const char* path, const Message& request,
                             Message& response) {
  const absl::Duration timeout = connection.Timeout(path);
  grpc::ClientContext context;
  context.set_deadline(After(timeout));
  connection.token->AddTo(context);
  const grpc::Status status = Ask(connection, context, path, request, response);
  if (status.error_code() == grpc::DEADLINE_EXCEEDED) return TimedOut(connection.address, timeout);
  return FromGrpc(status, connection.address);
}

}  // namespace rlserve
