#include "server/services/agents/agent_calls.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "absl/cleanup/cleanup.h"
#include "agents/enumeration.h"
#include "core/wire.h"
#include "server/services/agents/read_transitions.h"
#include "server/services/field_checks.h"
#include "server/services/reply_limit.h"

namespace rlserve {
namespace {

// Such an update is taken even when the memory budget is spent. The limit on calls bounds them.
constexpr size_t kSmallRequestBytes = 64 << 10;
// The most numbers that one call may ask for.
constexpr double kMaxAnswerNumbers = 1 << 26;

absl::Status CheckAnswerSize(int rows, double answer_width) {
  if (rows * answer_width <= kMaxAnswerNumbers) return absl::OkStatus();
  return TooLarge("observations has ", rows, " rows, but one call takes at most ",
                  static_cast<int64_t>(kMaxAnswerNumbers / answer_width));
}

// The observations, masks and memory of an Act or a GetValues call.
struct Question {
  // `answer_width` is how many numbers each row of the reply takes.
  template <class Request>
  static absl::StatusOr<Question> Read(const Agent& agent, const Request& request,
                                       double answer_width) {
    Question question{Batch(agent.spaces().observation), {}, request.greedy()};
    RETURN_IF_ERROR(ReadBatch(request.observations(), "observations", agent.name(), kAnyRows,
                              question.observations));
    const int rows = question.observations.rows();
    if (rows == 0) return Invalid("observations has no rows");
    RETURN_IF_ERROR(CheckAnswerSize(rows, answer_width + agent.memory_size()));
    RETURN_IF_ERROR(
        ReadMasks(request.masks(), "masks", agent.spaces().action, rows, {}, question.masks));
    if (IsAbsent(request.memory())) return question;
    if (agent.memory_size() == 0)
      return Invalid("memory was given, but ", agent.name(), " has none");
    RETURN_IF_ERROR(
        ReadArray(request.memory(), "memory", rows, question.memory, agent.memory_size()));
    return question;
  }

  Query query() const { return {observations, masks, greedy, {}, memory}; }

  Batch observations;
  Masks masks;
  bool greedy;
  std::vector<float> memory = {};
};

// The columns of a table of action values.
int ActionColumns(const Space& action_space) {
  return action_space.Count() <= Enumeration::kMaxActions ? static_cast<int>(action_space.Count())
                                                          : 1;
}

absl::Status CheckReward(double reward, absl::string_view field, size_t index) {
  if (std::abs(reward) <= std::numeric_limits<float>::max()) return absl::OkStatus();
  return Invalid(field, "[", index, "] is ", reward, ", but must be finite and fit a float32");
}

absl::Status CheckWriter(const v1::UpdateRequest& request) {
  RETURN_IF_ERROR(CheckId(request.writer_id(), "writer_id"));
  RETURN_IF_ERROR(CheckNotNegative(request.reward_delay(), "reward_delay"));
  if (!request.writer_id().empty()) return absl::OkStatus();
  if (request.has_reward_delay()) return Invalid("reward_delay needs a writer_id");
  if (request.lanes().empty() && request.sequence() == 0) return absl::OkStatus();
  return Invalid("lanes and sequence need a writer_id, which tells your lanes from other clients'");
}

absl::Status ReadLateRewards(const v1::UpdateRequest& request, const AgentState& state,
                             const DecisionTable& decisions, std::vector<LateReward>& rewards) {
  for (int index = 0; index < request.late_rewards_size(); ++index) {
    const v1::UpdateRequest::LateReward& late = request.late_rewards(index);
    RETURN_IF_ERROR(CheckReward(late.reward(), "late_rewards", index));
    LateReward& reward = rewards.emplace_back(LateReward{late.decision_id(), late.reward()});
    if (!state.waiting.Find(reward.decision) && !state.early_rewards.Find(reward.decision)) {
      RETURN_IF_ERROR(decisions.Describe(index, reward));
    }
  }
  return absl::OkStatus();
}

// Everything that can refuse the request comes before the first change.
absl::Status TakeUpdate(Agent& agent, const Agent::Turn& state, const v1::UpdateRequest& request,
                        Transitions rows, absl::FunctionRef<bool()> cancelled) {
  WriterRows change{std::move(rows), request.writer_id(), request.sequence()};
  change.lanes.assign(request.lanes().begin(), request.lanes().end());
  change.decisions.assign(request.decision_ids().begin(), request.decision_ids().end());
  if (request.has_reward_delay()) change.reward_delay = request.reward_delay();
  change.transitions.lanes.resize(change.lanes.size());
  if (!change.decisions.empty()) {
    RETURN_IF_ERROR(
        agent.decisions().Recall(change.decisions, state->early_rewards, change.transitions));
  }
  RETURN_IF_ERROR(state->inbox.Admits(change.transitions));
  if (state->waiting.Delays(change.writer, change.reward_delay)) {
    RETURN_IF_ERROR(state->waiting.Admits(change.writer, change.transitions.rows(),
                                          change.decisions, change.reward_delay));
  }
  RETURN_IF_ERROR(ReadLateRewards(request, *state, agent.decisions(), change.late_rewards));
  RETURN_IF_ERROR(state.Commit(&change, cancelled));
  agent.decisions().Settle(change.decisions);
  return absl::OkStatus();
}

absl::StatusOr<Question> ReadActRequest(const Agent& agent, const v1::ActRequest& request) {
  const Space& space = agent.spaces().action;
  return Question::Read(agent, request, std::max(space.size(), ActionColumns(space)));
}

void Act(Agent& agent, const Question& question, v1::TensorForm form, v1::ActResponse& response) {
  Decisions decisions(agent.spaces().action);
  response.set_policy_version(agent.policy_version());
  agent.Act(question.query(), decisions);
  response.set_first_decision_id(agent.decisions().Add(decisions));
  MoveBatch(decisions.actions, form, *response.mutable_actions());
  WriteArray(decisions.probabilities, form, *response.mutable_probabilities());
  if (agent.memory_size() > 0) {
    WriteArray(decisions.memory, form, *response.mutable_memory(), agent.memory_size());
  }
}

}  // namespace

absl::Status AnswerAct(Agent& agent, const v1::ActRequest& request, v1::ActResponse& response) {
  ASSIGN_OR_RETURN(const Question question, ReadActRequest(agent, request));
  Act(agent, question, request.form(), response);
  return absl::OkStatus();
}

absl::Status AnswerUpdate(Agent& agent, const v1::UpdateRequest& request, Allowance allowance,
                          absl::FunctionRef<bool()> cancelled, v1::UpdateResponse& response) {
  RETURN_IF_ERROR(CheckWriter(request));
  // While it waits its turn, it is held as bytes, as a message and as rows.
  if (const size_t bytes = request.ByteSizeLong(); bytes > kSmallRequestBytes) {
    RETURN_IF_ERROR(allowance.Reserve(3 * static_cast<double>(bytes), "this update"));
  }
  const bool lacks_rows = request.observations().empty() && IsAbsent(request.rewards()) &&
                          request.lanes().empty() && request.decision_ids().empty() &&
                          (request.has_reward_delay() || !request.late_rewards().empty());
  ASSIGN_OR_RETURN(Transitions rows,
                   lacks_rows ? Transitions(agent.spaces()) : ReadTransitions(agent, request));
  return agent.Transact([&](const Agent::Turn& state) {
    // A repeat is acknowledged even if its decisions have been forgotten since.
    response.set_repeated(state->writers.IsRepeat(request.writer_id(), request.sequence()));
    if (!response.repeated()) {
      RETURN_IF_ERROR(agent.CheckRoom());
      if (cancelled()) return absl::CancelledError();
      RETURN_IF_ERROR(TakeUpdate(agent, state, request, std::move(rows), cancelled));
    }
    response.set_waiting(state->waiting.count(request.writer_id()));
    response.set_transitions(state->inbox.transitions());
    response.set_policy_version(state->inbox.policy_version());
    return absl::OkStatus();
  });
}

absl::Status AnswerGetValues(Agent& agent, const v1::GetValuesRequest& request,
                             v1::GetValuesResponse& response) {
  const int columns = ActionColumns(agent.spaces().action);
  ASSIGN_OR_RETURN(const Question question, Question::Read(agent, request, 2 * columns + 1));
  if (const int rows = question.observations.rows(); rows > 1) {
    // Only the policy knows how large its distributions are.
    Batch first(agent.spaces().observation);
    first.Append(question.observations, 0);
    const auto atoms = static_cast<double>(agent.Estimate({first, {}, true}).atoms.size());
    RETURN_IF_ERROR(CheckAnswerSize(rows, atoms * columns));
  }
  response.set_policy_version(agent.policy_version());
  const Estimates estimates = agent.Estimate(question.query());
  v1::Values& values = *response.mutable_values();
  if (!estimates.action_values.empty()) {
    WriteArray(estimates.action_values, request.form(), *values.mutable_action_values(), columns);
  }
  if (!estimates.state_values.empty()) {
    WriteArray(estimates.state_values, request.form(), *values.mutable_state_values());
  }
  if (!estimates.probabilities.empty()) {
    WriteArray(estimates.probabilities, request.form(), *values.mutable_probabilities(), columns);
  }
  if (request.distributions() && !estimates.atoms.empty()) {
    WriteArray(estimates.atoms, request.form(), *values.mutable_atoms());
    v1::Tensor& distributions = *values.mutable_atom_probabilities();
    const auto atoms = static_cast<int>(estimates.atoms.size());
    WriteArray(estimates.atom_probabilities, request.form(), distributions, columns * atoms);
    distributions.set_shape(1, columns);
    distributions.add_shape(atoms);
  }
  return absl::OkStatus();
}

absl::Status AnswerSetValues(Agent& agent, const v1::SetValuesRequest& request,
                             v1::SetValuesResponse& response) {
  Batch observations(agent.spaces().observation);
  RETURN_IF_ERROR(
      ReadBatch(request.observations(), "observations", agent.name(), kAnyRows, observations));
  const auto read = [&](const v1::Tensor& tensor, absl::string_view field,
                        std::vector<double>& array, int width) {
    return IsAbsent(tensor) ? absl::OkStatus()
                            : ReadArray(tensor, field, observations.rows(), array, width);
  };
  const v1::Values& given = request.values();
  const int columns = ActionColumns(agent.spaces().action);
  if (!IsAbsent(given.atoms()) || !IsAbsent(given.atom_probabilities())) {
    return Invalid("values has atoms or atom_probabilities, which cannot be set");
  }
  Estimates values;
  RETURN_IF_ERROR(read(given.action_values(), "action_values", values.action_values, columns));
  RETURN_IF_ERROR(read(given.state_values(), "state_values", values.state_values, 0));
  RETURN_IF_ERROR(read(given.probabilities(), "probabilities", values.probabilities, columns));
  if (values.action_values.empty() && values.state_values.empty() && values.probabilities.empty()) {
    return Invalid("values needs action_values, state_values or probabilities");
  }
  NewValues change{std::move(observations), std::move(values)};
  return agent.Transact([&](const Agent::Turn& state) {
    RETURN_IF_ERROR(state.Commit(&change));
    response.set_policy_version(state->inbox.policy_version());
    return absl::OkStatus();
  });
}

absl::Status ActSession::Handle(const v1::StreamActRequest& request,
                                v1::StreamActResponse& response) const {
  traffic_.Note();
  // A stream keeps the memory of its messages, which no quota counts.
  const auto check_size = [](absl::string_view what, size_t bytes, size_t most) {
    if (bytes <= most) return absl::OkStatus();
    return TooLarge(what, " takes ", bytes, " bytes, but on StreamAct at most ", most, "; use Act");
  };
  RETURN_IF_ERROR(check_size("the request", request.ByteSizeLong(), kSmallRequestBytes));
  ASSIGN_OR_RETURN(const std::shared_ptr<Agent> agent, agents_.Find(request.act().agent()));
  ASSIGN_OR_RETURN(const Question question, ReadActRequest(*agent, request.act()));
  // A row is an action, its probability and its memory.
  const size_t row_numbers = agent->spaces().action.size() + 1 + agent->memory_size();
  RETURN_IF_ERROR(check_size("the reply",
                             question.observations.rows() * row_numbers * sizeof(double),
                             4 * kSmallRequestBytes));
  // The last request may have been for an agent with memory.
  response.mutable_act()->clear_memory();
  Act(*agent, question, request.act().form(), *response.mutable_act());
  return absl::OkStatus();
}

absl::Status InteractSession::Handle(const v1::InteractRequest& request,
                                     v1::InteractResponse& response) {
  if (interaction_ != nullptr) {
    const absl::Cleanup release = [&] { interaction_->Unprepare(); };
    return request.has_open() ? Invalid("open belongs in the first request only")
                              : Exchange(request, response);
  }
  if (!request.has_open()) return Invalid("the first request must have open");
  absl::Status status = Open(request.open());
  if (status.ok()) status = Exchange(request, response);
  if (status.ok()) return status;
  interaction_.reset();
  events_.reset();
  memory_.Release();
  return status;
}

absl::Status InteractSession::Open(const v1::InteractRequest::Open& open) {
  if (open.lane_count() < 0)
    return Invalid("lane_count is ", open.lane_count(), ", but must be positive");
  RETURN_IF_ERROR(CheckNotNegative(open.reward_delay(), "reward_delay"));
  const int lanes = std::max(open.lane_count(), 1);
  ASSIGN_OR_RETURN(const std::shared_ptr<Agent> agent, agents_.Find(open.agent()));
  const Space& actions = agent->spaces().action;
  RETURN_IF_ERROR(CheckReplyFits("lane_count", lanes,
                                 WireBytesPerRow(actions, open.form()) + sizeof(int32_t) +
                                     (open.reward_delay() > 0 ? sizeof(uint64_t) : 0),
                                 std::ssize(actions.leaves()) + 1, open.max_reply_bytes()));
  events_.emplace(agent->spaces().observation);
  form_ = open.form();
  const Interaction::Options options = {lanes, open.real_time(), open.reward_delay(),
                                        open.learn_after_reply()};
  RETURN_IF_ERROR(
      memory_.Add(Interaction::Bytes(*agent, options), absl::StrCat("a lane_count of ", lanes)));
  ASSIGN_OR_RETURN(interaction_, Interaction::Open(agent, options));
  return absl::OkStatus();
}

absl::Status InteractSession::Exchange(const v1::InteractRequest& request,
                                       v1::InteractResponse& response) {
  RETURN_IF_ERROR(ReadEvents(request));
  RETURN_IF_ERROR(interaction_->Apply(*events_));
  response.mutable_lanes()->Assign(interaction_->acting_lanes().begin(),
                                   interaction_->acting_lanes().end());
  response.mutable_decision_ids()->Assign(interaction_->decision_ids().begin(),
                                          interaction_->decision_ids().end());
  MoveBatch(interaction_->actions(), form_, *response.mutable_actions());
  response.set_policy_version(interaction_->agent().policy_version());
  return absl::OkStatus();
}

absl::Status InteractSession::ReadEvents(const v1::InteractRequest& request) {
  const Agent& agent = interaction_->agent();
  Events& events = *events_;
  events.observations.clear();
  if (!request.observations().empty()) {
    RETURN_IF_ERROR(ReadBatch(request.observations(), "observations", agent.name(), kAnyRows,
                              events.observations));
  }
  const int rows = events.observations.rows();
  RETURN_IF_ERROR(CheckLength(request.lanes_size(), "lanes", rows));
  events.lanes.resize(rows);
  std::iota(events.lanes.begin(), events.lanes.end(), 0);
  std::ranges::copy(request.lanes(), events.lanes.begin());
  RETURN_IF_ERROR(ReadFlags(request.starts(), "starts", rows, events.starts));
  RETURN_IF_ERROR(ReadFlags(request.terminated(), "terminated", rows, events.terminated));
  RETURN_IF_ERROR(ReadFlags(request.truncated(), "truncated", rows, events.truncated));
  RETURN_IF_ERROR(ReadMasks(request.masks(), "masks", agent.spaces().action, rows,
                            events.terminated, events.masks));
  events.rewards.clear();
  if (!IsAbsent(request.rewards()))
    RETURN_IF_ERROR(ReadArray(request.rewards(), "rewards", rows, events.rewards));
  events.extra_rewards.clear();
  for (const v1::InteractRequest::Reward& extra : request.extra_rewards()) {
    RETURN_IF_ERROR(CheckReward(extra.reward(), "extra_rewards", events.extra_rewards.size()));
    events.extra_rewards.push_back({extra.lane(), extra.reward(), extra.decision_id()});
  }
  return absl::OkStatus();
}

}  // namespace rlserve
