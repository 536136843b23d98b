// The one driver behind the streams that answer each request with a response.
#pragma once

#include <grpcpp/completion_queue.h>
#include <grpcpp/server_builder.h>
#include <grpcpp/server_context.h>
#include <grpcpp/support/async_stream.h>

#include <atomic>
#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "absl/synchronization/mutex.h"
#include "core/quota.h"
#include "core/status.h"
#include "core/wire.h"
#include "server/access/open_streams.h"
#include "server/fair_pool.h"
#include "server/metrics/counters.h"
#include "server/services/rpc.h"

namespace rlserve {

// Runs streams on completion queues. A request that is likely to be quick is answered on the thread
// that read it, which saves two thread switches; any other goes to a pool, so that it cannot hold
// up the remaining streams. If one proves slow after all, a second thread reads meanwhile.
class StreamDriver {
 public:
  // Adds its queues to a server that is not yet built.
  StreamDriver(grpc::ServerBuilder& builder, int threads, Quota& streams,
               OpenStreams& open_streams);

  // Starts its threads, once the server is built.
  void Start();
  // Call it after the server's Shutdown, which ends every stream.
  void Stop();

  // Serves one method of a running server, for clients. `request` is the generated RequestMETHOD,
  // and `open(client)` makes the Session of a new stream. A Session has `absl::Status Handle(const
  // Request&, Response&)`, and `bool Prepare(const Request&)`, which tries to take what Handle
  // would wait for; if it succeeds, Handle follows at once on the same thread. The response is
  // reused between requests, and its `error` field carries a failure. A Session may also have
  // `bool HasSequel()`; if that is true after Handle, its `Sequel()` runs on the same thread while
  // the response is on its way, and before the next request is read.
  template <class Service, class Base, class Request, class Response, class Open>
  void Serve(Service& service,
             void (Base::*request)(grpc::ServerContext*,
                                   grpc::ServerAsyncReaderWriter<Response, Request>*,
                                   grpc::CompletionQueue*, grpc::ServerCompletionQueue*, void*),
             MethodCounters& counters, Open open);

 private:
  using Clock = std::chrono::steady_clock;
  class Stream;
  template <class Request, class Response, class Accept, class Open>
  class TypedStream;

  struct Queue {
    std::unique_ptr<grpc::ServerCompletionQueue> events;
    // Odd while its poller is busy with an event.
    std::atomic<uint64_t> turn = 0;
  };

  // Lets any thread that wants this core run first. Returns false instead if the cores are crowded.
  bool GiveWay();
  void Poll(Queue& queue);
  // Reads the queue whenever its poller is stuck.
  void Relieve(Queue& queue);

  Quota& quota_;
  OpenStreams& open_streams_;
  std::vector<Queue> queues_;
  std::atomic<Clock::time_point> crowded_until_ = Clock::time_point::min();
  absl::Mutex mutex_;
  // Those that await a client are always as many, and are counted in both.
  int streams_ ABSL_GUARDED_BY(mutex_) = 0;
  int listeners_ = 0;
  bool stopping_ ABSL_GUARDED_BY(mutex_) = false;
  std::optional<FairPool> pool_;
  std::vector<std::jthread> pollers_;
  std::vector<std::jthread> reliefs_;
};

// The life of a stream, which has one operation in flight at a time and deletes itself at the end.
class StreamDriver::Stream {
 public:
  explicit Stream(StreamDriver& driver);
  virtual ~Stream();

  bool reading() const { return state_ == State::kReading; }
  // The operation in flight is over.
  void Proceed(bool ok, bool may_answer_in_place);

 protected:
  // Makes the session, and a new stream to await the next client. The limit may refuse it.
  virtual absl::Status Begin() = 0;
  virtual void Read() = 0;
  virtual bool Prepare() = 0;
  virtual void Handle() = 0;
  virtual void Write() = 0;
  virtual bool HasSequel() = 0;
  virtual void Sequel() = 0;
  // Destroys the session, which may wait, and then finishes the call.
  virtual void End(const absl::Status& status) = 0;

  StreamDriver& driver_;
  std::string client_;

 private:
  enum class State { kAccepting, kReading, kWriting, kEnding };

  void Respond();

  State state_ = State::kAccepting;
  // The processor time of the slowest recent request, in seconds. The first is presumed slow.
  std::optional<double> slowest_;
  // Of a write and its sequel, whichever ends last carries on.
  std::atomic<int> unfinished_ = 0;
  std::atomic<bool> written_ = true;
};

template <class Request, class Response, class Accept, class Open>
class StreamDriver::TypedStream final : public Stream {
 public:
  TypedStream(StreamDriver& driver, MethodCounters& counters, Accept accept, Open open)
      : Stream(driver), counters_(counters), accept_(accept), open_(open) {}

  void Await() { accept_(&context_, &stream_, tag()); }

 private:
  using Session = std::invoke_result_t<Open, std::string>;

  static constexpr bool kMayHaveSequel = requires(Session session) { session->Sequel(); };

  void* tag() { return static_cast<Stream*>(this); }

  absl::Status Begin() override {
    (new TypedStream(driver_, counters_, accept_, open_))->Await();
    client_ = context_.peer();
    const absl::Status room = claim_.emplace(driver_.quota_, client_).Add(1, "a new stream");
    if (!room.ok()) counters_.Count(room.code(), {});
    RETURN_IF_ERROR(room);
    open_stream_.emplace(counters_.open_streams);
    entry_.emplace(driver_.open_streams_, context_, Role::kClient);
    session_ = open_(client_);
    return absl::OkStatus();
  }
  void Read() override { stream_.Read(&request_, tag()); }
  bool Prepare() override { return session_->Prepare(request_); }
  void Handle() override {
    if (response_.has_error()) response_.Clear();
    const absl::Status status =
        Counted(counters_, [&] { return session_->Handle(request_, response_); });
    if (status.ok()) return;
    // No quota counts the memory of a request that was refused.
    Request().Swap(&request_);
    response_.Clear();
    *response_.mutable_error() = StatusToProto(status);
  }
  void Write() override { stream_.Write(response_, tag()); }
  bool HasSequel() override {
    if constexpr (kMayHaveSequel) return session_->HasSequel();
    return false;
  }
  void Sequel() override {
    if constexpr (kMayHaveSequel) session_->Sequel();
  }
  void End(const absl::Status& status) override {
    session_.reset();
    entry_.reset();
    open_stream_.reset();
    claim_.reset();
    stream_.Finish(ToGrpc(status), tag());
  }

  MethodCounters& counters_;
  Accept accept_;
  Open open_;
  grpc::ServerContext context_;
  grpc::ServerAsyncReaderWriter<Response, Request> stream_{&context_};
  Request request_;
  Response response_;
  std::optional<Claim> claim_;
  std::optional<Contribution> open_stream_;
  std::optional<OpenStreams::Entry> entry_;
  Session session_;
};

template <class Service, class Base, class Request, class Response, class Open>
void StreamDriver::Serve(Service& service,
                         void (Base::*request)(grpc::ServerContext*,
                                               grpc::ServerAsyncReaderWriter<Response, Request>*,
                                               grpc::CompletionQueue*, grpc::ServerCompletionQueue*,
                                               void*),
                         MethodCounters& counters, Open open) {
  counters.streams = true;
  for (const Queue& queue : queues_) {
    ++listeners_;
    const auto accept = [&service, request, queue = queue.events.get()](auto* context, auto* stream,
                                                                        void* tag) {
      (service.*request)(context, stream, queue, queue, tag);
    };
    (new TypedStream<Request, Response, decltype(accept), Open>(*this, counters, accept, open))
        ->Await();
  }
}

}  // namespace rlserve
