#include "server/hosting/experience/interaction.h"

#include <algorithm>

#include "core/status.h"
#include "core/wire.h"
#include "server/hosting/guard.h"

namespace rlserve {
namespace {

absl::Status NoEpisode(absl::string_view what, size_t index, int32_t lane) {
  return NotNow(what, index, " continues lane ", lane,
                ", which has no episode under way; begin one with a row marked in starts");
}

// Then the policy reads the request's observations where they are.
bool AllAct(const Events& events) {
  return std::ranges::count(events.terminated, 1) + std::ranges::count(events.truncated, 1) == 0;
}

}  // namespace

double Interaction::Bytes(const Agent& agent, const Options& options) {
  const Spaces& spaces = agent.spaces();
  // The request, its events, the last decision, the transition's two ends and the next query.
  constexpr double kCopies = 6;
  constexpr double kBytesAroundRow = 128;
  const auto row = static_cast<double>(WireBytesPerRow(spaces.observation, v1::TENSOR_FORM_DATA) +
                                       WireBytesPerRow(spaces.action, v1::TENSOR_FORM_DATA) +
                                       spaces.action.mask_width());
  const double waiting = std::min<double>(1.0 * options.lane_count * options.reward_delay,
                                          static_cast<double>(MaxQueuedRows(spaces)));
  // The lane's, the query's and the answer's.
  const double memory = 3.0 * sizeof(float) * agent.memory_size();
  return options.lane_count * (kCopies * row + memory + kBytesAroundRow) +
         waiting * (2 * row + sizeof(Transitions));
}

absl::StatusOr<std::unique_ptr<Interaction>> Interaction::Open(std::shared_ptr<Agent> agent,
                                                               const Options& options) {
  const int lane_count = options.lane_count;
  if (const int64_t most = MaxQueuedRows(agent->spaces()) / lane_count;
      options.reward_delay > most) {
    return TooLarge("reward_delay is ", options.reward_delay, ", but with ", lane_count,
                    " lanes of these spaces it may be at most ", most);
  }
  ASSIGN_OR_RETURN(const Agent::Turn state, agent->LockToCommit());
  RETURN_IF_ERROR(state->inbox.AdmitsLanes(lane_count));
  std::unique_ptr<Interaction> interaction(new Interaction(agent, options));
  StreamOpening opening{interaction->steps_.stream, lane_count, options.reward_delay};
  RETURN_IF_ERROR(state.Commit(&opening));
  interaction->is_open_ = true;
  return interaction;
}

Interaction::Interaction(std::shared_ptr<Agent> agent, const Options& options)
    : agent_(std::move(agent)),
      real_time_(options.real_time),
      learn_after_reply_(options.learn_after_reply),
      phases_(options.lane_count),
      observations_(agent_->spaces().observation, options.lane_count),
      drawn_(agent_->spaces().action, observations_.rows()),
      probabilities_(options.lane_count),
      earned_(options.lane_count),
      memory_(agent_->memory_size()),
      steps_{Transitions(agent_->spaces()), Entropy()},
      acting_observations_(agent_->spaces().observation),
      decisions_(agent_->spaces().action) {
  if (options.reward_delay > 0) waiting_.emplace(options.lane_count, options.reward_delay);
}

Interaction::~Interaction() {
  // What a shutdown leaves unlearned is saved with its stream, which the next load closes.
  if (!is_open_ || !agent_->backlog().Await(steps_.stream)) return;
  StreamClosing closing{steps_.stream};
  agent_->Lock().FollowUp(&closing).IgnoreError();
}

bool Interaction::Prepare() {
  if (real_time_) return true;
  if (std::optional<Agent::Turn> turn = agent_->TryLockToCommit()) turn_.emplace(*std::move(turn));
  return turn_.has_value();
}

absl::Status Interaction::Apply(const Events& events) {
  // An empty request only waits for the learning that is owed.
  if (!events.lanes.empty() || !events.extra_rewards.empty()) RETURN_IF_ERROR(agent_->CheckRoom());
  RETURN_IF_ERROR(SortRewards(events));
  RETURN_IF_ERROR(CheckOrder(events));
  Gather(events);
  if (steps_.transitions.rows() > 0) RETURN_IF_ERROR(agent_->Check(steps_.transitions));
  const Batch& seen = AllAct(events) ? events.observations : acting_observations_;
  const Query query = memory_.Recall({seen, acting_masks_, false, acting_starts_}, acting_lanes_);
  decisions_.actions.Resize(0);
  if (real_time_) {
    RETURN_IF_ERROR(agent_->backlog().Post(steps_));
    if (!acting_lanes_.empty()) agent_->Act(query, decisions_);
  } else {
    RETURN_IF_ERROR(CommitAndExplore(query));
  }
  Remember(seen);
  return absl::OkStatus();
}

absl::Status Interaction::CommitAndExplore(const Query& query) {
  if (!turn_ && steps_.size() == 0) turn_.emplace(agent_->Lock());
  ASSIGN_OR_RETURN(Agent::Turn state,
                   turn_ ? absl::StatusOr<Agent::Turn>(*std::move(turn_)) : agent_->LockToCommit());
  turn_.reset();
  RETURN_IF_ERROR(state->inbox.failure());
  // A learner with replay does not mind which policy acted. A shutdown may interrupt more than a
  // slice, which must then not have been acknowledged.
  const bool later = learn_after_reply_ && state->inbox.learner().log() != nullptr &&
                     steps_.size() > 0 && steps_.transitions.rows() <= Inbox::kSliceRows;
  if (steps_.size() > 0) RETURN_IF_ERROR(later ? state.Record(&steps_) : state.Commit(&steps_));
  Inbox& inbox = state->inbox;
  if (later) turn_.emplace(std::move(state));
  owes_learning_ = later;
  if (!acting_lanes_.empty()) inbox.Explore(query, decisions_);
  return absl::OkStatus();
}

void Interaction::Learn() {
  // The steps were acknowledged, so the next caller must hear of a failure. The inbox keeps its
  // own.
  (*turn_)->inbox.Stop(GuardMemory([&] {
    turn_->Apply(&steps_).IgnoreError();
    return absl::OkStatus();
  }));
  turn_.reset();
  owes_learning_ = false;
}

absl::Status Interaction::CheckLane(int32_t lane, absl::string_view field, size_t index) const {
  if (lane >= 0 && lane < phases_.size()) return absl::OkStatus();
  return Invalid(field, "[", index, "] is lane ", lane, ", but the stream has lanes 0 to ",
                 phases_.size() - 1);
}

absl::Status Interaction::SortRewards(const Events& events) {
  lane_rewards_.clear();
  steps_.late_rewards.clear();
  for (size_t i = 0; i < events.extra_rewards.size(); ++i) {
    const Events::ExtraReward& extra = events.extra_rewards[i];
    absl::StatusOr<WaitingSteps::Place> place = WaitingSteps::Place{extra.lane};
    if (extra.decision != 0) {
      place = waiting_ ? waiting_->Find(extra.decision)
                       : NotNow("on a stream that was opened without a reward_delay");
    }
    if (!place.ok()) {
      return {place.status().code(),
              absl::StrCat("extra reward ", i, " names a decision ", place.status().message())};
    }
    if (place->age > 0) {
      steps_.late_rewards.push_back({place->lane, place->age, extra.amount});
      continue;
    }
    RETURN_IF_ERROR(CheckLane(place->lane, "extra_rewards", i));
    if (phases_[place->lane] != Phase::kActed) return NoEpisode("extra reward ", i, place->lane);
    lane_rewards_.emplace_back(place->lane, extra.amount);
  }
  return absl::OkStatus();
}

absl::Status Interaction::CheckOrder(const Events& events) {
  next_phases_ = phases_;
  for (int row = 0; row < events.lanes.size(); ++row) {
    const int32_t lane = events.lanes[row];
    RETURN_IF_ERROR(CheckLane(lane, "lanes", row));
    if (next_phases_[lane] == Phase::kToAct) {
      return Invalid("row ", row, " is for lane ", lane, ", which must first be told its action");
    }
    if (!events.starts[row] && next_phases_[lane] == Phase::kIdle)
      return NoEpisode("row ", row, lane);
    if (!events.starts[row] && events.rewards.empty())
      return Invalid("row ", row, " needs rewards");
    next_phases_[lane] = events.ends_episode(row) ? Phase::kIdle : Phase::kToAct;
  }
  return absl::OkStatus();
}

// Builds the transitions and the query, and changes nothing that outlasts the request.
void Interaction::Gather(const Events& events) {
  std::vector<double> extra(lane_rewards_.empty() ? 0 : earned_.size());
  for (const auto& [lane, reward] : lane_rewards_) extra[lane] += reward;
  Transitions& rows = steps_.transitions;
  rows.Clear();
  steps_.cuts.clear();
  closed_.clear();
  acting_lanes_.clear();
  acting_observations_.Resize(0);
  acting_masks_.legal.clear();
  acting_starts_.clear();
  const bool all_act = AllAct(events);

  next_phases_ = phases_;
  for (int row = 0; row < events.lanes.size(); ++row) {
    const int32_t lane = events.lanes[row];
    if (!events.starts[row]) {
      rows.observations.Append(observations_, lane);
      rows.masks.Append(masks_, lane);
      rows.actions.Append(drawn_, lane);
      rows.behavior_probabilities.push_back(probabilities_[lane]);
      rows.rewards.push_back(earned_[lane] + (extra.empty() ? 0 : extra[lane]) +
                             events.rewards[row]);
      rows.next_observations.Append(events.observations, row);
      rows.next_masks.Append(events.masks, row);
      rows.terminated.push_back(events.terminated[row]);
      rows.truncated.push_back(events.truncated[row]);
      rows.lanes.push_back(lane);
      closed_.emplace_back(lane, false);
    } else if (next_phases_[lane] == Phase::kActed) {
      steps_.cuts.push_back(lane);
      closed_.emplace_back(lane, true);
    }
    next_phases_[lane] = Phase::kIdle;
    if (events.ends_episode(row)) continue;
    next_phases_[lane] = Phase::kActed;
    acting_lanes_.push_back(lane);
    if (!all_act) acting_observations_.Append(events.observations, row);
    acting_masks_.Append(events.masks, row);
    acting_starts_.push_back(events.starts[row]);
  }
}

void Interaction::Remember(const Batch& seen) {
  if (waiting_) {
    for (const auto& [lane, abandoned] : closed_) waiting_->Close(lane, abandoned);
    decision_ids_.clear();
    for (const int32_t lane : acting_lanes_) decision_ids_.push_back(waiting_->OpenDecision(lane));
  }
  std::swap(phases_, next_phases_);
  memory_.Keep(decisions_, acting_lanes_);
  for (const auto& [lane, reward] : lane_rewards_) earned_[lane] += reward;
  if (masks_.empty() && !acting_masks_.empty()) {
    masks_ = {acting_masks_.width, Flags(phases_.size() * acting_masks_.width, 1)};
  }
  for (int row = 0; row < acting_lanes_.size(); ++row) {
    const int32_t lane = acting_lanes_[row];
    observations_.CopyRow(lane, seen, row);
    std::ranges::fill(masks_.mutable_row(lane), 1);
    std::ranges::copy(acting_masks_.row(row), masks_.mutable_row(lane).begin());
    drawn_.CopyRow(lane, decisions_.drawn(), row);
    probabilities_[lane] = decisions_.probabilities[row];
    earned_[lane] = 0;
  }
}

}  // namespace rlserve
