// Unary methods on the stream driver's queues, which saves a quick call a thread switch.
#pragma once

#include <grpcpp/support/async_unary_call.h>

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "core/quota.h"
#include "server/services/rpc.h"
#include "server/services/stream_driver.h"

namespace rlserve {

// The life of one call, which deletes itself at the end.
template <class Request, class Response>
class UnaryCall final : public StreamDriver::Call {
 public:
  using Writer = grpc::ServerAsyncResponseWriter<Response>;

  struct Method {
    // Calls the generated RequestMETHOD.
    std::function<void(grpc::ServerContext*, Request*, Writer*, grpc::ServerCompletionQueue*,
                       void* tag)>
        accept;
    // Whether `handle` would have nothing to wait for.
    std::function<bool(const Request&)> is_ready;
    std::function<absl::Status(const Request&, Response&)> handle;
    MethodCounters& counters;
    Quota& calls;
  };

  // Serves one method of a running server.
  static void Serve(StreamDriver& driver, Method method) {
    const auto shared = std::make_shared<Shared>(std::move(method));
    driver.Listen([&](grpc::ServerCompletionQueue* queue) { Await(driver, shared, queue); });
  }

  bool reading() const override { return !answered_; }

  void Proceed(bool ok, bool may_answer_in_place) override {
    if (answered_ || !ok) {
      delete this;
      return;
    }
    Await(driver_, shared_, queue_);
    const Method& method = shared_->method;
    const std::string client = context_.peer();
    if (const absl::Status room = claim_.emplace(method.calls, client).Add(1, "this call");
        !room.ok()) {
      method.counters.Count(room.code(), {});
      Finish(room);
    } else if (may_answer_in_place && shared_->pace.within(kQuick) && method.is_ready(request_)) {
      Respond();
    } else {
      // Apart from the client's streams, which may hold all their threads while they wait.
      HandOff(client + " calls", [this] { Respond(); });
    }
  }

 private:
  // In seconds. Slower calls gain more from running side by side than a thread switch costs them.
  static constexpr double kQuick = 150e-6;

  struct Shared {
    explicit Shared(Method method) : method(std::move(method)) {}

    const Method method;
    StreamDriver::Pace pace;
  };

  UnaryCall(StreamDriver& driver, std::shared_ptr<Shared> shared,
            grpc::ServerCompletionQueue* queue)
      : Call(driver), shared_(std::move(shared)), queue_(queue) {}

  static void Await(StreamDriver& driver, const std::shared_ptr<Shared>& shared,
                    grpc::ServerCompletionQueue* queue) {
    auto* call = new UnaryCall(driver, shared, queue);
    shared->method.accept(&call->context_, &call->request_, &call->writer_, queue, call->tag());
  }

  void Respond() {
    const Method& method = shared_->method;
    absl::Status status;
    shared_->pace.Time([&] {
      status = Counted(method.counters, [&] { return method.handle(request_, response_); });
    });
    Finish(status);
  }

  void Finish(const absl::Status& status) {
    claim_.reset();
    answered_ = true;
    // With an error, gRPC sends no response.
    writer_.Finish(response_, ToGrpc(status), tag());
  }

  const std::shared_ptr<Shared> shared_;
  grpc::ServerCompletionQueue* const queue_;
  grpc::ServerContext context_;
  Writer writer_{&context_};
  Request request_;
  Response response_;
  std::optional<Claim> claim_;
  bool answered_ = false;
};

}  // namespace rlserve
