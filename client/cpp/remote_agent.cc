#include "client/cpp/remote_agent.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "client/cpp/put.h"
#include "core/random_name.h"
#include "core/wire.h"
#include "google/protobuf/util/json_util.h"

namespace rlserve {
namespace {

constexpr v1::TensorForm kForm = v1::TENSOR_FORM_DATA;

// The inverse of Put. Unlike a request, a reply may hold infinities: an illegal action's value,
// say.
std::vector<double> Doubles(const v1::Tensor& tensor) {
  std::vector<double> array(tensor.data().size() / sizeof(double));
  tensor.data().copy(reinterpret_cast<char*>(array.data()), array.size() * sizeof(double));
  return array;
}

absl::StatusOr<Estimates> GetValues(const Client& client, const v1::GetValuesRequest& request) {
  ASSIGN_OR_RETURN(const v1::GetValuesResponse response, client.Call(request));
  const v1::Values& values = response.values();
  return Estimates{.action_values = Doubles(values.action_values()),
                   .state_values = Doubles(values.state_values()),
                   .probabilities = Doubles(values.probabilities()),
                   .atoms = Doubles(values.atoms()),
                   .atom_probabilities = Doubles(values.atom_probabilities())};
}

}  // namespace

absl::StatusOr<RemoteAgent> RemoteAgent::Create(const Client& client, const std::string& name,
                                                const std::string& algorithm, const Spaces& spaces,
                                                const std::string& settings) {
  v1::CreateAgentRequest request;
  request.set_name(name);
  request.set_algorithm(algorithm);
  *request.mutable_observation_space() = SpaceToProto(spaces.observation);
  *request.mutable_action_space() = SpaceToProto(spaces.action);
  const auto parsed =
      google::protobuf::util::JsonStringToMessage(settings, request.mutable_settings());
  if (!parsed.ok()) {
    return Invalid("the settings must be a JSON object: ", std::string(parsed.message()));
  }
  return Create(client, request);
}

absl::StatusOr<RemoteAgent> RemoteAgent::Create(const Client& client,
                                                const v1::CreateAgentRequest& request) {
  ASSIGN_OR_RETURN(const v1::CreateAgentResponse response, client.Call(request));
  return For(client, response.agent());
}

absl::StatusOr<RemoteAgent> RemoteAgent::Open(const Client& client, const std::string& name) {
  ASSIGN_OR_RETURN(const auto response, client.Call(About<v1::GetAgentRequest>(name)));
  return For(client, response.agent());
}

absl::StatusOr<RemoteAgent> RemoteAgent::For(const Client& client, const v1::AgentInfo& info) {
  RemoteAgent agent(client);
  agent.name_ = info.name();
  ASSIGN_OR_RETURN(agent.spaces_.observation,
                   SpaceFromProto(info.observation_space(), "observation_space"));
  ASSIGN_OR_RETURN(agent.spaces_.action, SpaceFromProto(info.action_space(), "action_space"));
  agent.writer_id_ = RandomName() + RandomName();
  return agent;
}

absl::StatusOr<v1::AgentInfo> RemoteAgent::Info() const {
  ASSIGN_OR_RETURN(v1::GetAgentResponse response, client_.Call(About<v1::GetAgentRequest>(name_)));
  return std::move(*response.mutable_agent());
}

template <class Request>
Request RemoteAgent::Asking(const Batch& observations, const ActOptions& options) const {
  auto request = About<Request>(name_);
  Put(observations, *request.mutable_observations());
  Put(options.masks.legal, *request.mutable_masks());
  Put(options.memory, *request.mutable_memory());
  request.set_greedy(options.greedy);
  request.set_form(kForm);
  return request;
}

absl::StatusOr<RemoteAgent::Choices> RemoteAgent::Act(const Batch& observations,
                                                      const ActOptions& options) const {
  ASSIGN_OR_RETURN(const v1::ActResponse response,
                   client_.Call(Asking<v1::ActRequest>(observations, options)));
  Choices choices{.actions = Batch(spaces_.action),
                  .probabilities = Doubles(response.probabilities()),
                  .decision_ids = std::vector<uint64_t>(observations.rows()),
                  .policy_version = response.policy_version()};
  std::iota(choices.decision_ids.begin(), choices.decision_ids.end(), response.first_decision_id());
  RETURN_IF_ERROR(
      ReadBatch(response.actions(), "actions", name_, observations.rows(), choices.actions));
  if (const v1::Tensor& memory = response.memory(); memory.shape_size() == 2) {
    RETURN_IF_ERROR(ReadArray(memory, "memory", observations.rows(), choices.memory,
                              static_cast<int>(memory.shape(1))));
  }
  return choices;
}

absl::StatusOr<Estimates> RemoteAgent::Values(const Batch& observations,
                                              const ActOptions& options) const {
  return GetValues(client_, Asking<v1::GetValuesRequest>(observations, options));
}

absl::StatusOr<Estimates> RemoteAgent::Distributions(const Batch& observations) const {
  auto request = Asking<v1::GetValuesRequest>(observations, {});
  request.set_distributions(true);
  return GetValues(client_, request);
}

absl::Status RemoteAgent::SetValues(const Batch& observations, const Estimates& values) const {
  auto request = About<v1::SetValuesRequest>(name_);
  Put(observations, *request.mutable_observations());
  Put(values.action_values, *request.mutable_values()->mutable_action_values());
  Put(values.state_values, *request.mutable_values()->mutable_state_values());
  Put(values.probabilities, *request.mutable_values()->mutable_probabilities());
  return client_.Call(request).status();
}

v1::UpdateRequest RemoteAgent::Experience::ToProto() const {
  v1::UpdateRequest request;
  Put(observations, *request.mutable_observations());
  Put(actions, *request.mutable_actions());
  Put(rewards, *request.mutable_rewards());
  Put(next_observations, *request.mutable_next_observations());
  Put(terminated, *request.mutable_terminated());
  Put(truncated, *request.mutable_truncated());
  Put(masks.legal, *request.mutable_masks());
  Put(next_masks.legal, *request.mutable_next_masks());
  Put(next_actions, *request.mutable_next_actions());
  Put(behavior_probabilities, *request.mutable_behavior_probabilities());
  request.mutable_decision_ids()->Assign(decision_ids.begin(), decision_ids.end());
  request.mutable_lanes()->Assign(lanes.begin(), lanes.end());
  if (reward_delay) request.set_reward_delay(*reward_delay);
  for (const auto& [decision_id, reward] : late_rewards) {
    v1::UpdateRequest::LateReward& late = *request.add_late_rewards();
    late.set_decision_id(decision_id);
    late.set_reward(reward);
  }
  return request;
}

absl::StatusOr<v1::UpdateResponse> RemoteAgent::Update(const Experience& experience) {
  v1::UpdateRequest request = experience.ToProto();
  request.set_agent(name_);
  request.set_writer_id(writer_id_);
  request.set_sequence(++sequence_);
  return client_.Call(request);
}

absl::StatusOr<v1::SearchResponse> RemoteAgent::Search(const std::vector<int>& moves,
                                                       int simulations) const {
  auto request = About<v1::SearchRequest>(name_);
  request.mutable_moves()->Assign(moves.begin(), moves.end());
  request.set_simulations(simulations);
  return client_.Call(request);
}

absl::StatusOr<int64_t> RemoteAgent::UploadGames(std::span<const v1::GameRecord> games) {
  auto request = About<v1::UploadGamesRequest>(name_);
  request.mutable_games()->Assign(games.begin(), games.end());
  request.set_writer(writer_id_);
  request.set_sequence(++sequence_);
  ASSIGN_OR_RETURN(const v1::UploadGamesResponse response, client_.Call(request));
  return response.games();
}

absl::StatusOr<v1::GetRatingsResponse> RemoteAgent::Ratings() const {
  return client_.Call(About<v1::GetRatingsRequest>(name_));
}

absl::StatusOr<RemoteInteraction> RemoteAgent::Interact(int lane_count, bool real_time,
                                                        int reward_delay) const {
  RemoteInteraction interaction(client_, spaces_.action);
  v1::InteractRequest::Open& open = *interaction.opening_.mutable_open();
  open.set_agent(name_);
  open.set_lane_count(lane_count);
  open.set_real_time(real_time);
  open.set_reward_delay(reward_delay);
  open.set_form(kForm);
  open.set_max_reply_bytes(Client::kMaxReplyBytes);
  RETURN_IF_ERROR(interaction.Open());
  RETURN_IF_ERROR(interaction.ReadResponse());
  return interaction;
}

absl::StatusOr<std::string> RemoteAgent::ExportOnnx() const {
  std::string model;
  RETURN_IF_ERROR(client_.ForEach(About<v1::ExportRequest>(name_),
                                  [&](const v1::ExportResponse& part) { model += part.chunk(); }));
  return model;
}

absl::Status RemoteAgent::Save() const {
  return client_.Call(About<v1::SaveAgentRequest>(name_)).status();
}

absl::Status RemoteAgent::Delete() const {
  return client_.Call(About<v1::DeleteAgentRequest>(name_)).status();
}

}  // namespace rlserve
