#include "core/settings.h"
#include "envs/snapshot.h"
#include "rlserve/v1/agent_service.grpc.pb.h"
#include "server/hosting/host.h"
#include "server/services/agents/agent_calls.h"
#include "server/services/agents/env_settings.h"
#include "server/services/agents/export.h"
#include "server/services/agents/upload_call.h"
#include "server/services/computation.h"
#include "server/services/rpc.h"
#include "server/services/service.h"
#include "server/services/stream_driver.h"

namespace rlserve {
namespace {

using grpc::ServerContext;

absl::StatusOr<Blueprint> ReadBlueprint(const v1::CreateAgentRequest& request, Host& host) {
  ASSIGN_OR_RETURN(const Algorithm* algorithm, host.algorithms.Find(request.algorithm()));
  if (request.has_env() == (request.has_observation_space() || request.has_action_space())) {
    return Invalid("an agent needs either env, or observation_space and action_space");
  }
  if (!request.has_env()) {
    Spaces spaces;
    ASSIGN_OR_RETURN(spaces.observation, SpaceFromProto(request.observation_space(),
                                                        "observation_space", &host.quotas.limits));
    ASSIGN_OR_RETURN(spaces.action,
                     SpaceFromProto(request.action_space(), "action_space", &host.quotas.limits));
    return Blueprint::New(*algorithm, spaces, request.settings());
  }
  // An agent may be its own opponent, though it cannot be seated before it exists.
  EnvRegistry envs = host.envs;
  if (SeatsAgent(request.env(), request.name())) envs.opponents = nullptr;
  ASSIGN_OR_RETURN(const std::shared_ptr<const Env> env,
                   MakeCountedEnv(envs, request.env(), host.quotas.memory));
  ASSIGN_OR_RETURN(const auto settings, SettingsFor(*env, request.settings()));
  ASSIGN_OR_RETURN(Blueprint blueprint, Blueprint::New(*algorithm, env->spec().spaces, settings));
  blueprint.env = request.env();
  blueprint.env_id = env->spec().id;
  RETURN_IF_ERROR(blueprint.FindGame(host.envs));
  return blueprint;
}

absl::StatusOr<std::shared_ptr<Agent>> FindMatching(const v1::CreateAgentRequest& request,
                                                    const Blueprint& wanted, Agents& agents) {
  ASSIGN_OR_RETURN(std::shared_ptr<Agent> agent, agents.Find(request.name()));
  const absl::Status status = agent->blueprint().CheckMatches(wanted, request.settings());
  if (status.ok()) return agent;
  return NotNow("the agent ", Quote(request.name()), " exists, and ", status.message(),
                "; resume it as it was made, or choose another name");
}

v1::AgentInfo Describe(Agent& agent) {
  const Blueprint& blueprint = agent.blueprint();
  v1::AgentInfo info = agent.Summary();
  *info.mutable_observation_space() = SpaceToProto(blueprint.spaces.observation);
  *info.mutable_action_space() = SpaceToProto(blueprint.spaces.action);
  *info.mutable_settings() = ToStruct(*blueprint.settings);
  const LearnerTraits traits = agent.traits();
  info.mutable_traits()->set_num_envs(traits.num_envs);
  info.mutable_traits()->set_default_steps(traits.default_steps);
  info.mutable_traits()->set_keep_best(traits.keep_best);
  info.mutable_traits()->set_off_policy(traits.off_policy);
  info.mutable_traits()->set_memory_size(agent.memory_size());
  if (blueprint.env) *info.mutable_env_options() = blueprint.env->options();
  if (blueprint.env && blueprint.env->has_mdp()) {
    info.set_mdp_checksum(Checksum(blueprint.env->mdp().SerializeAsString()));
  }
  return info;
}

// The driver serves these two.
using Methods = v1::AgentService::WithAsyncMethod_StreamAct<
    v1::AgentService::WithAsyncMethod_Interact<v1::AgentService::Service>>;

class AgentService final : public ServiceOf<v1::AgentService, Methods> {
 public:
  explicit AgentService(Host& host) : host_(host) {}

  void Start(StreamDriver& driver) override {
    driver.Serve(*this, &AgentService::RequestInteract,
                 host_.counters.methods["AgentService/Interact"],
                 [this](const std::string& client) {
                   return std::make_unique<InteractSession>(host_.agents, acts_,
                                                            host_.quotas.memory, client);
                 });
    driver.Serve(
        *this, &AgentService::RequestStreamAct, host_.counters.methods["AgentService/StreamAct"],
        [this](const std::string&) { return std::make_unique<ActSession>(host_.agents, acts_); });
  }

  grpc::Status ListAlgorithms(ServerContext* context, const v1::ListAlgorithmsRequest*,
                              v1::ListAlgorithmsResponse* response) override {
    return Answer(host_, *context, "AgentService/ListAlgorithms", [&] {
      const Spaces example{Space::Discrete(16), Space::Discrete(4)};
      for (const Algorithm& algorithm : host_.algorithms.entries()) {
        v1::ListAlgorithmsResponse::Entry& entry = *response->add_algorithms();
        entry.set_name(algorithm.name);
        entry.set_summary(algorithm.summary);
        for (v1::SettingInfo& setting : DescribeSettings(*algorithm.defaults(example))) {
          *entry.add_settings() = std::move(setting);
        }
      }
      return absl::OkStatus();
    });
  }

  grpc::Status ListAgents(ServerContext* context, const v1::ListAgentsRequest*,
                          v1::ListAgentsResponse* response) override {
    return Answer(host_, *context, "AgentService/ListAgents", [&] {
      for (v1::AgentInfo& info : host_.agents.Summaries())
        *response->add_agents() = std::move(info);
      return absl::OkStatus();
    });
  }

  grpc::Status CreateAgent(ServerContext* context, const v1::CreateAgentRequest* request,
                           v1::CreateAgentResponse* response) override {
    return Answer(host_, *context, "AgentService/CreateAgent", [&]() -> absl::Status {
      ASSIGN_OR_RETURN(const Blueprint blueprint, ReadBlueprint(*request, host_));
      auto agent = host_.agents.Create(request->name(), blueprint);
      response->set_existed(request->exist_ok() && absl::IsAlreadyExists(agent.status()));
      if (response->existed()) agent = FindMatching(*request, blueprint, host_.agents);
      RETURN_IF_ERROR(agent.status());
      *response->mutable_agent() = Describe(**agent);
      return absl::OkStatus();
    });
  }

  grpc::Status GetAgent(ServerContext* context, const v1::GetAgentRequest* request,
                        v1::GetAgentResponse* response) override {
    return Forward(context, "AgentService/GetAgent", *request, *response,
                   [](Agent& agent, auto&, auto& reply) {
                     v1::AgentInfo& info = *reply.mutable_agent() = Describe(agent);
                     if (const std::optional<v1::EnvConfig>& env = agent.blueprint().env) {
                       *info.mutable_state_names() = env->mdp().state_names();
                       *info.mutable_action_names() = env->mdp().action_names();
                     }
                     return absl::OkStatus();
                   });
  }

  grpc::Status DeleteAgent(ServerContext* context, const v1::DeleteAgentRequest* request,
                           v1::DeleteAgentResponse*) override {
    return Answer(host_, *context, "AgentService/DeleteAgent", [&] {
      RETURN_IF_ERROR(host_.agents.Delete(request->agent()));
      host_.runs.Remove(request->agent());
      return absl::OkStatus();
    });
  }

  grpc::Status SaveAgent(ServerContext* context, const v1::SaveAgentRequest* request,
                         v1::SaveAgentResponse* response) override {
    return Forward(context, "AgentService/SaveAgent", *request, *response,
                   [](Agent& agent, auto&, auto&) { return agent.Save(); });
  }

  grpc::Status Act(ServerContext* context, const v1::ActRequest* request,
                   v1::ActResponse* response) override {
    return AnswerPromptly(host_, *context, "AgentService/Act", [&]() -> absl::Status {
      ASSIGN_OR_RETURN(const std::shared_ptr<Agent> agent, host_.agents.Find(request->agent()));
      return AnswerAct(*agent, *request, *response);
    });
  }

  grpc::Status Update(ServerContext* context, const v1::UpdateRequest* request,
                      v1::UpdateResponse* response) override {
    return Forward(context, "AgentService/Update", *request, *response,
                   [&](Agent& agent, auto& rows, auto& reply) {
                     Claim memory(host_.quotas.memory, context->peer());
                     return AnswerUpdate(
                         agent, rows, Allowance(memory), [&] { return context->IsCancelled(); },
                         reply);
                   });
  }

  grpc::Status Upload(ServerContext* context, grpc::ServerReader<v1::UploadRequest>* reader,
                      v1::UploadResponse* response) override {
    return AnswerStream(host_, *context, "AgentService/Upload", [&] {
      return AnswerUpload(
          host_.agents, host_.workshop(),
          [&](v1::UploadRequest& request) { return reader->Read(&request); },
          [&] { return context->IsCancelled(); }, *response);
    });
  }

  grpc::Status GetValues(ServerContext* context, const v1::GetValuesRequest* request,
                         v1::GetValuesResponse* response) override {
    return Forward(context, "AgentService/GetValues", *request, *response, AnswerGetValues);
  }

  grpc::Status SetValues(ServerContext* context, const v1::SetValuesRequest* request,
                         v1::SetValuesResponse* response) override {
    return Forward(context, "AgentService/SetValues", *request, *response, AnswerSetValues);
  }

  grpc::Status Export(ServerContext* context, const v1::ExportRequest* request,
                      grpc::ServerWriter<v1::ExportResponse>* writer) override {
    return AnswerStream(host_, *context, "AgentService/Export", [&]() -> absl::Status {
      ASSIGN_OR_RETURN(const std::shared_ptr<Agent> agent, host_.agents.Find(request->agent()));
      Computation computation(host_.quotas, *context);
      return AnswerExport(*agent, computation,
                          [&](const auto& chunk) { return writer->Write(chunk); });
    });
  }

 private:
  // Passes a request to the agent that it names.
  template <class Request, class Response, class Call>
  grpc::Status Forward(ServerContext* context, const std::string& method, const Request& request,
                       Response& response, Call call) {
    return Answer(host_, *context, method, [&]() -> absl::Status {
      ASSIGN_OR_RETURN(const std::shared_ptr<Agent> agent, host_.agents.Find(request.agent()));
      return call(*agent, request, response);
    });
  }

  Host& host_;
  ActTraffic acts_;
};

}  // namespace

std::unique_ptr<Service> MakeAgentService(Host& host) {
  return std::make_unique<AgentService>(host);
}

}  // namespace rlserve
