// Round trips, with the server in another process.
//
//   stream_bench serve stream|unary     an empty StreamEnv or Act, until it is killed
//   stream_bench echo ADDRESS COUNT     empty messages to that stream
//   stream_bench step ADDRESS COUNT     one CartPole on `rlserve serve`
//   stream_bench batches ADDRESS COUNT SIZE
//                                       batches of SIZE CartPoles, of which three are in flight
//
// The echo sleeps between requests, as a plain completion queue does. Both clients use the
// library's transport. Each prints its time for COUNT round trips as JSON.
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

#include <iostream>

#include "absl/strings/numbers.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/clock.h"
#include "client/cpp/remote_env.h"
#include "core/random.h"
#include "rlserve/v1/agent_service.grpc.pb.h"
#include "rlserve/v1/env_service.grpc.pb.h"

namespace rlserve {
namespace {

bool Succeeded(grpc::CompletionQueue& queue) {
  void* tag = nullptr;
  bool ok = false;
  return queue.Next(&tag, &ok) && ok;
}

void AnswerOne(v1::EnvService::AsyncService& service, grpc::ServerCompletionQueue& queue) {
  grpc::ServerContext context;
  grpc::ServerAsyncReaderWriter<v1::StreamEnvResponse, v1::StreamEnvRequest> stream(&context);
  service.RequestStreamEnv(&context, &stream, &queue, &queue, &context);
  v1::StreamEnvRequest request;
  const v1::StreamEnvResponse response;
  while (Succeeded(queue)) {
    stream.Read(&request, &context);
    if (!Succeeded(queue)) break;
    stream.Write(response, &context);
  }
  stream.Finish(grpc::Status::OK, &context);
  Succeeded(queue);
}

void AnswerOne(v1::AgentService::AsyncService& service, grpc::ServerCompletionQueue& queue) {
  grpc::ServerContext context;
  grpc::ServerAsyncResponseWriter<v1::ActResponse> writer(&context);
  v1::ActRequest request;
  service.RequestAct(&context, &request, &writer, &queue, &queue, &context);
  if (!Succeeded(queue)) return;
  writer.Finish(v1::ActResponse(), grpc::Status::OK, &context);
  Succeeded(queue);
}

// One thread on a completion queue, which is gRPC's fastest server.
template <class Service>
absl::Status ServeEcho() {
  typename Service::AsyncService service;
  grpc::ServerBuilder builder;
  int port = 0;
  builder.AddListeningPort("127.0.0.1:0", grpc::InsecureServerCredentials(), &port);
  builder.RegisterService(&service);
  const auto queue = builder.AddCompletionQueue();
  const auto server = builder.BuildAndStart();
  if (server == nullptr) return absl::UnavailableError("cannot listen");
  std::cout << R"({"grpc": "127.0.0.1:)" << port << R"("})" << std::endl;
  for (;;) AnswerOne(service, *queue);
}

template <class RoundTrip>
absl::Status Time(int count, RoundTrip round_trip) {
  for (int i = 0; i < count / 20; ++i) RETURN_IF_ERROR(round_trip());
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

absl::Status StepBatches(const Client& client, int count, int size) {
  constexpr int kInFlight = 3;
  constexpr int kActionBatches = 16;
  std::vector<RemoteEnv> envs;
  for (int i = 0; i < kInFlight; ++i) {
    ASSIGN_OR_RETURN(RemoteEnv env, RemoteEnv::Create(client, "CartPole-v1", size));
    RETURN_IF_ERROR(env.Reset(i * size));
    envs.push_back(std::move(env));
  }
  std::vector<Batch> actions(kActionBatches, Batch(envs[0].spaces().action, size));
  Random random;
  for (Batch& batch : actions) {
    for (int64_t& action : batch.leaf<int64_t>()) action = random.Below(2);
  }
  for (RemoteEnv& env : envs) RETURN_IF_ERROR(env.BeginStep(actions[0]));
  int turn = 0;
  return Time(count, [&] {
    RemoteEnv& env = envs[turn++ % kInFlight];
    RETURN_IF_ERROR(env.FinishStep());
    return env.BeginStep(actions[random.Below(kActionBatches)]);
  });
}

absl::Status Run(const std::vector<std::string>& words) {
  using Words = std::vector<std::string>;
  if (words == Words{"serve", "stream"}) return ServeEcho<v1::EnvService>();
  if (words == Words{"serve", "unary"}) return ServeEcho<v1::AgentService>();
  int count = 0;
  int size = 0;
  const bool single = words.size() == 3 && (words[0] == "echo" || words[0] == "step");
  const bool batches =
      words.size() == 4 && words[0] == "batches" && absl::SimpleAtoi(words[3], &size);
  if (!(single || batches) || !absl::SimpleAtoi(words[2], &count)) {
    return Invalid(
        "usage: stream_bench serve stream|unary, or echo|step ADDRESS COUNT, "
        "or batches ADDRESS COUNT SIZE");
  }
  ASSIGN_OR_RETURN(const Client client, Client::Connect(words[1]));
  if (batches) return StepBatches(client, count, size);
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
