#include "server/services/agent_calls.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "absl/cleanup/cleanup.h"
#include "agents/enumeration.h"
#include "core/wire.h"
#include "server/services/reply_limit.h"

namespace rlserve {
namespace {

constexpr size_t kMaxWriterBytes = 128;
// The most numbers that one call may ask for.
constexpr double kMaxAnswerNumbers = 1 << 26;

// The observations and masks of an Act or a GetValues call.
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
    if (rows * answer_width > kMaxAnswerNumbers) {
      return TooLarge("observations has ", rows, " rows, but one call takes at most ",
                      static_cast<int64_t>(kMaxAnswerNumbers / answer_width));
    }
    RETURN_IF_ERROR(
        ReadMasks(request.masks(), "masks", agent.spaces().action, rows, {}, question.masks));
    return question;
  }

  Query query() const { return {observations, masks, greedy}; }

  Batch observations;
  Masks masks;
  bool greedy;
};

// The columns of a table of action values.
int ActionColumns(const Space& action_space) {
  return action_space.Count() <= Enumeration::kMaxActions ? static_cast<int>(action_space.Count())
                                                          : 1;
}

// `exempt` flags the rows whose action does not matter.
absl::Status CheckLegal(const Batch& actions, const Masks& masks, std::span<const uint8_t> exempt,
                        absl::string_view prefix) {
  if (masks.empty()) return absl::OkStatus();
  const Space& space = actions.space();
  std::vector<double> numbers(space.size());
  for (int row = 0; row < actions.rows(); ++row) {
    if (!exempt.empty() && exempt[row]) continue;
    actions.Read(row, numbers);
    bool allowed = true;
    ForEachChoice(space, masks.row(row), [&](int i, std::span<const uint8_t> legal) {
      allowed &= legal[static_cast<size_t>(numbers[i] - space.low()[i])] != 0;
    });
    if (!allowed) {
      return Invalid(prefix, "actions[", row, "] is ruled out by ", prefix, "masks[", row,
                     "]; true means legal");
    }
  }
  return absl::OkStatus();
}

absl::Status CheckLength(int length, absl::string_view field, int rows) {
  if (length == 0 || length == rows) return absl::OkStatus();
  return Invalid(field, " has ", length, " entries, but there are ", rows, " rows");
}

absl::Status ReadProbabilities(const v1::Tensor& tensor, Transitions& rows) {
  if (IsAbsent(tensor)) return absl::OkStatus();
  RETURN_IF_ERROR(
      ReadArray(tensor, "behavior_probabilities", rows.rows(), rows.behavior_probabilities));
  const bool is_density =
      std::ranges::any_of(rows.actions.space().leaves(), IsReal, &Space::Leaf::dtype);
  for (int row = 0; const double probability : rows.behavior_probabilities) {
    // Rounding may leave a certain action a little above 1.
    if (probability <= 0 || (!is_density && probability > 1 + 1e-6)) {
      return Invalid("behavior_probabilities[", row, "] is ", probability, ", but must be above 0",
                     is_density ? "" : " and at most 1");
    }
    ++row;
  }
  return absl::OkStatus();
}

absl::StatusOr<Transitions> ReadTransitions(Agent& agent, const v1::UpdateRequest& request) {
  const std::string& owner = agent.name();
  const Space& action_space = agent.spaces().action;
  Transitions rows(agent.spaces());
  RETURN_IF_ERROR(
      ReadBatch(request.observations(), "observations", owner, kAnyRows, rows.observations));
  const int count = rows.observations.rows();
  RETURN_IF_ERROR(ReadBatch(request.actions(), "actions", owner, count, rows.actions));
  RETURN_IF_ERROR(ReadArray(request.rewards(), "rewards", count, rows.rewards));
  RETURN_IF_ERROR(ReadBatch(request.next_observations(), "next_observations", owner, count,
                            rows.next_observations));
  RETURN_IF_ERROR(ReadFlags(request.terminated(), "terminated", count, rows.terminated));
  RETURN_IF_ERROR(ReadFlags(request.truncated(), "truncated", count, rows.truncated));
  RETURN_IF_ERROR(ReadMasks(request.masks(), "masks", action_space, count, {}, rows.masks));
  RETURN_IF_ERROR(ReadMasks(request.next_masks(), "next_masks", action_space, count,
                            rows.terminated, rows.next_masks));
  RETURN_IF_ERROR(CheckLegal(rows.actions, rows.masks, {}, ""));
  if (!request.next_actions().empty()) {
    RETURN_IF_ERROR(
        ReadBatch(request.next_actions(), "next_actions", owner, count, rows.next_actions));
    RETURN_IF_ERROR(CheckLegal(rows.next_actions, rows.next_masks, rows.terminated, "next_"));
  }
  RETURN_IF_ERROR(ReadProbabilities(request.behavior_probabilities(), rows));
  RETURN_IF_ERROR(CheckLength(request.lanes_size(), "lanes", count));
  RETURN_IF_ERROR(CheckLength(request.decision_ids_size(), "decision_ids", count));
  return rows;
}

}  // namespace

absl::Status AnswerAct(Agent& agent, const v1::ActRequest& request, v1::ActResponse& response) {
  const Space& space = agent.spaces().action;
  ASSIGN_OR_RETURN(const Question question,
                   Question::Read(agent, request, std::max(space.size(), ActionColumns(space))));
  Decisions decisions(space);
  response.set_policy_version(agent.policy_version());
  agent.Act(question.query(), decisions);
  response.set_first_decision_id(agent.decisions().Add(decisions));
  MoveBatch(decisions.actions, request.form(), *response.mutable_actions());
  WriteArray(decisions.probabilities, request.form(), *response.mutable_probabilities());
  return absl::OkStatus();
}

absl::Status AnswerUpdate(Agent& agent, const v1::UpdateRequest& request,
                          v1::UpdateResponse& response) {
  if (request.writer_id().size() > kMaxWriterBytes) {
    return Invalid("writer_id has more than ", kMaxWriterBytes, " bytes");
  }
  if (request.writer_id().empty() && (!request.lanes().empty() || request.sequence() != 0)) {
    return Invalid(
        "lanes and sequence need a writer_id, which tells your lanes from other clients'");
  }
  ASSIGN_OR_RETURN(Transitions rows, ReadTransitions(agent, request));
  absl::Status recalled;
  if (!request.decision_ids().empty()) {
    recalled = agent.decisions().Recall(
        {request.decision_ids().data(), request.decision_ids().data() + rows.rows()}, rows);
  }
  const Agent::Turn state = agent.Lock();
  // A repeat is acknowledged even if its decisions have been forgotten since.
  response.set_repeated(state->writers.IsRepeat(request.writer_id(), request.sequence()));
  if (!response.repeated()) {
    RETURN_IF_ERROR(recalled);
    const std::span<const int64_t> lanes(request.lanes().data(), request.lanes_size());
    RETURN_IF_ERROR(
        state->writers.Deliver({std::move(rows), lanes, request.writer_id(), request.sequence()},
                               state->inbox, [&] { return agent.closing(); }));
  }
  response.set_transitions(state->inbox.transitions());
  response.set_policy_version(state->inbox.policy_version());
  return absl::OkStatus();
}

absl::Status AnswerGetValues(Agent& agent, const v1::GetValuesRequest& request,
                             v1::GetValuesResponse& response) {
  const int columns = ActionColumns(agent.spaces().action);
  ASSIGN_OR_RETURN(const Question question, Question::Read(agent, request, 2 * columns + 1));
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
  Estimates values;
  RETURN_IF_ERROR(read(given.action_values(), "action_values", values.action_values, columns));
  RETURN_IF_ERROR(read(given.state_values(), "state_values", values.state_values, 0));
  RETURN_IF_ERROR(read(given.probabilities(), "probabilities", values.probabilities, columns));
  if (values.action_values.empty() && values.state_values.empty() && values.probabilities.empty()) {
    return Invalid("values needs action_values, state_values or probabilities");
  }
  const Agent::Turn state = agent.Lock();
  RETURN_IF_ERROR(state->inbox.failure());
  RETURN_IF_ERROR(state->inbox.learner().SetValues(observations, values));
  state->inbox.AdvanceVersion();
  response.set_policy_version(state->inbox.policy_version());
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
  RETURN_IF_ERROR(Open(request.open()));
  absl::Status status = Exchange(request, response);
  if (!status.ok()) interaction_.reset();
  return status;
}

absl::Status InteractSession::Open(const v1::InteractRequest::Open& open) {
  if (open.lane_count() < 0)
    return Invalid("lane_count is ", open.lane_count(), ", but must be positive");
  const int lanes = std::max(open.lane_count(), 1);
  ASSIGN_OR_RETURN(const std::shared_ptr<Agent> agent, agents_.Find(open.agent()));
  const Space& actions = agent->spaces().action;
  RETURN_IF_ERROR(CheckReplyFits("lane_count", lanes,
                                 WireBytesPerRow(actions, open.form()) + sizeof(int32_t),
                                 std::ssize(actions.leaves()) + 1, open.max_reply_bytes()));
  events_.emplace(agent->spaces().observation);
  form_ = open.form();
  ASSIGN_OR_RETURN(interaction_, Interaction::Open(agent, lanes, open.real_time()));
  return absl::OkStatus();
}

absl::Status InteractSession::Exchange(const v1::InteractRequest& request,
                                       v1::InteractResponse& response) {
  RETURN_IF_ERROR(ReadEvents(request));
  RETURN_IF_ERROR(interaction_->Apply(*events_));
  response.mutable_lanes()->Assign(interaction_->acting_lanes().begin(),
                                   interaction_->acting_lanes().end());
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
    if (!(std::abs(extra.reward()) <= std::numeric_limits<float>::max())) {
      return Invalid("extra_rewards[", events.extra_rewards.size(), "] is ", extra.reward(),
                     ", but must be finite and fit a float32");
    }
    events.extra_rewards.emplace_back(extra.lane(), extra.reward());
  }
  return absl::OkStatus();
}

}  // namespace rlserve
