#include "tests/fuzz/stage.h"

#include "absl/strings/match.h"
#include "core/wire.h"
#include "rlserve/v1/agent_service.pb.h"
#include "rlserve/v1/env_service.pb.h"
#include "rlserve/v1/training_service.pb.h"
#include "tests/fuzz/spoil.h"

namespace rlserve::fuzz {
namespace {

using google::protobuf::Message;

// A spoiled request may ask for much work, which its deadline must then stop.
constexpr absl::Duration kSpoiledTimeout = absl::Seconds(2);
constexpr absl::Duration kTimeout = absl::Minutes(4);
// A run may be watched for ever.
constexpr int kMostResponses = 4;

std::string PathOf(const Method& method) {
  return absl::StrCat("/", method.service()->full_name(), "/", method.name());
}

absl::Status ErrorIn(const Message& response) {
  const auto* field = response.GetDescriptor()->FindFieldByName("error");
  if (field == nullptr || !response.GetReflection()->HasField(response, field))
    return absl::OkStatus();
  return StatusFromProto(
      static_cast<const v1::Error&>(response.GetReflection()->GetMessage(response, field)));
}

absl::Status Converse(OpenCall call, const Messages& requests, Message& response) {
  for (const auto& request : requests) {
    RETURN_IF_ERROR(request == requests.back() ? call.SendLast(*request) : call.Send(*request));
  }
  absl::Status refusal;
  for (int i = 0; i < kMostResponses; ++i) {
    ASSIGN_OR_RETURN(const bool received, call.Receive(response));
    if (!received) break;
    refusal.Update(ErrorIn(response));
  }
  return refusal;
}

}  // namespace

Stage::Stage() {
  const std::vector<std::string> limits = {"memory=256MiB",           "envs_per_handle=300",
                                           "space_numbers=5000",      "network_parameters=200000",
                                           "planner_outcomes=100000", "search_simulations=300",
                                           "evaluation_episodes=300"};
  server_ = Demand(Server::Start({.listen = "127.0.0.1:0",
                                  .http = "127.0.0.1:0",
                                  .state_dir = scratch_.path(),
                                  .threads = 1,
                                  .save_seconds = 1e6,
                                  .limits = Demand(Limits::Parse(limits)),
                                  .quiet = true},
                                 BuiltinEnvs(), BuiltinAlgorithms()));
  connection_ =
      Demand(Connection::Open(server_->address(), {.timeout = kTimeout, .call_timeout = kTimeout}));
}

absl::Status Stage::Play(const Method& method, const Scene& scene, Choices& choices, int spoils) {
  const Messages requests =
      RequestsFor(method, scene, choices, handles_.empty() ? "" : handles_.back(), ++sequence_);
  for (int i = 0; i < spoils; ++i) SpoilMessage(choices, *choices.From(requests));

  const std::unique_ptr<Message> response = NewMessage(*method.output_type());
  const std::string path = PathOf(method);
  Connection connection = connection_;
  if (spoils > 0) connection.call_timeout = kSpoiledTimeout;
  absl::Status status = Converse({connection, path.c_str()}, requests, *response);
  const bool is_fault = absl::IsUnknown(status) || absl::IsInternal(status) ||
                        absl::IsUnimplemented(status) ||
                        absl::StrContains(status.message(), "run out of memory");
  Demand(!is_fault, absl::StrCat(path, " blames the caller in ", status.ToString()));
  if (status.ok() && method.output_type() == v1::CreateEnvResponse::descriptor()) {
    handles_.push_back(static_cast<const v1::CreateEnvResponse&>(*response).handle());
  }
  return status;
}

absl::Status Stage::Play(const std::string& method, const Scene& scene, char way) {
  Choices choices({&way, 1});
  return Play(MethodNamed(method), scene, choices);
}

template <class Response, class Request>
absl::StatusOr<Response> Stage::Unary(const std::string& method, const Request& request) {
  Response response;
  RETURN_IF_ERROR(
      OpenCall::Unary(connection_, PathOf(MethodNamed(method)).c_str(), request, response));
  return response;
}

int64_t Stage::Transitions() {
  v1::GetAgentRequest request;
  request.set_agent("a");
  const auto response = Unary<v1::GetAgentResponse>("GetAgent", request);
  return response.ok() ? response->agent().transitions() : -1;
}

void Stage::AwaitRun() {
  v1::WatchRunRequest request;
  request.set_agent("a");
  const std::string path = PathOf(MethodNamed("WatchRun"));
  OpenCall call(connection_, path.c_str());
  call.SendLast(request).IgnoreError();
  for (v1::WatchRunResponse response; call.Receive(response).value_or(false);) continue;
}

void Stage::Clear() {
  for (const std::string& handle : std::exchange(handles_, {})) {
    v1::CloseEnvRequest request;
    request.set_handle(handle);
    Unary<v1::CloseEnvResponse>("CloseEnv", request).IgnoreError();  // It may have been closed.
  }
  const auto listing = Demand(Unary<v1::ListAgentsResponse>("ListAgents", v1::ListAgentsRequest()));
  for (const v1::AgentInfo& agent : listing.agents()) {
    v1::DeleteAgentRequest request;
    request.set_agent(agent.name());
    Demand(Unary<v1::DeleteAgentResponse>("DeleteAgent", request));
  }
}

}  // namespace rlserve::fuzz
