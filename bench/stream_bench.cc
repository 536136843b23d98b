// Round trips on a stream, with the server in another process.
//
//   stream_bench serve                  an empty echo on a completion queue, until it is killed
//   stream_bench echo ADDRESS COUNT     empty messages to that server
//   stream_bench step ADDRESS COUNT     one CartPole on `rlserve serve`
//
// Both clients use the library's transport, which is faster than gRPC's blocking stub, so the
// difference between them is rlserve's own work. Each prints its time for COUNT round trips as
// JSON.
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

#include <iostream>

#include "absl/strings/numbers.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/clock.h"
#include "client/cpp/remote_env.h"
#include "rlserve/v1/env_service.grpc.pb.h"

namespace rlserve {
namespace {

constexpr int kWarmUp = 500;

absl::Status ServeEcho() {
  v1::EnvService::AsyncService service;
  grpc::ServerBuilder builder;
  int port = 0;
  builder.AddListeningPort("127.0.0.1:0", grpc::InsecureServerCredentials(), &port);
  builder.RegisterService(&service);
  const auto queue = builder.AddCompletionQueue();
  const auto server = builder.BuildAndStart();
  if (server == nullptr) return absl::UnavailableError("cannot listen");
  std::cout << R"({"grpc": "127.0.0.1:)" << port << R"("})" << std::endl;

  void* tag = nullptr;
  const auto succeeded = [&] {
    bool ok = false;
    return queue->Next(&tag, &ok) && ok;
  };
  for (;;) {
    grpc::ServerContext context;
    grpc::ServerAsyncReaderWriter<v1::StreamEnvResponse, v1::StreamEnvRequest> stream(&context);
    service.RequestStreamEnv(&context, &stream, queue.get(), queue.get(), tag);
    v1::StreamEnvRequest request;
    const v1::StreamEnvResponse response;
    while (succeeded()) {
      stream.Read(&request, tag);
      if (!succeeded()) break;
      stream.Write(response, tag);
    }
    stream.Finish(grpc::Status::OK, tag);
    succeeded();
  }
}

template <class RoundTrip>
absl::Status Time(int count, RoundTrip round_trip) {
  for (int i = 0; i < kWarmUp; ++i) RETURN_IF_ERROR(round_trip());
  const absl::Time start = absl::Now();
  for (int i = 0; i < count; ++i) RETURN_IF_ERROR(round_trip());
  std::cout << R"({"seconds": )" << absl::ToDoubleSeconds(absl::Now() - start) << "}\n";
  return absl::OkStatus();
}

absl::Status Echo(const Client& client, int count) {
  auto stream = client.OpenStream<v1::StreamEnvRequest>();
  const v1::StreamEnvRequest request;
  v1::StreamEnvResponse response;
  return Time(count, [&] { return stream.Exchange(request, response); });
}

absl::Status Step(const Client& client, int count) {
  ASSIGN_OR_RETURN(RemoteEnv env, RemoteEnv::Create(client, "CartPole-v1"));
  RETURN_IF_ERROR(env.Reset(0));
  Batch action(env.spaces().action, 1);
  return Time(count, [&] {
    action.leaf<int64_t>()[0] = env.observations().leaf<float>()[2] > 0;
    return env.Step(action);
  });
}

absl::Status Run(const std::vector<std::string>& words) {
  if (words == std::vector<std::string>{"serve"}) return ServeEcho();
  int count = 0;
  if (words.size() != 3 || (words[0] != "echo" && words[0] != "step") ||
      !absl::SimpleAtoi(words[2], &count)) {
    return Invalid("usage: stream_bench serve | echo ADDRESS COUNT | step ADDRESS COUNT");
  }
  ASSIGN_OR_RETURN(const Client client, Client::Connect(words[1]));
  return words[0] == "echo" ? Echo(client, count) : Step(client, count);
}

}  // namespace
}  // namespace rlserve

int main(int argc, char** argv) {
  // rlserve turns off this check of Debian's Abseil, so the echo must not pay for it either.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  const absl::Status status = rlserve::Run({argv + 1, argv + argc});
  if (!status.ok()) std::cerr << status.message() << "\n";
  return status.ok() ? 0 : 1;
}
