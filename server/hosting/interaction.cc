#include "server/hosting/interaction.h"

#include <algorithm>

#include "core/status.h"
#include "core/wire.h"

namespace rlserve {
namespace {

absl::Status NoEpisode(absl::string_view what, size_t index, int32_t lane) {
  return NotNow(what, index, " continues lane ", lane,
                ", which has no episode under way; begin one with a row marked in starts");
}

}  // namespace

double Interaction::Bytes(const Spaces& spaces, const Options& options) {
  // The request, its events, the last decision, the transition's two ends and the next query.
  constexpr double kCopies = 6;
  constexpr double kBytesAroundRow = 128;
  const auto row = static_cast<double>(WireBytesPerRow(spaces.observation, v1::TENSOR_FORM_DATA) +
                                       WireBytesPerRow(spaces.action, v1::TENSOR_FORM_DATA) +
                                       spaces.action.mask_width());
  const double waiting = std::min<double>(1.0 * options.lane_count * options.reward_delay,
                                          static_cast<double>(MaxQueuedRows(spaces)));
  return options.lane_count * (kCopies * row + kBytesAroundRow) +
         waiting * (2 * row + sizeof(Delivery));
}

absl::StatusOr<std::unique_ptr<Interaction>> Interaction::Open(std::shared_ptr<Agent> agent,
                                                               const Options& options) {
  const int lane_count = options.lane_count;
  if (const int64_t most = MaxQueuedRows(agent->spaces()) / lane_count;
      options.reward_delay > most) {
    return TooLarge("reward_delay is ", options.reward_delay, ", but with ", lane_count,
                    " lanes of these spaces it may be at most ", most);
  }
  ASSIGN_OR_RETURN(std::vector<int32_t> lanes,
                   agent->Lock()->inbox.OpenLanes(lane_count, Inbox::Holder::kStream));
  return std::unique_ptr<Interaction>(new Interaction(std::move(agent), std::move(lanes), options));
}

Interaction::Interaction(std::shared_ptr<Agent> agent, std::vector<int32_t> inbox_lanes,
                         const Options& options)
    : agent_(std::move(agent)),
      inbox_lanes_(std::move(inbox_lanes)),
      backlog_(options.real_time ? std::make_unique<Backlog>(*agent_) : nullptr),
      phases_(inbox_lanes_.size()),
      observations_(agent_->spaces().observation, static_cast<int>(inbox_lanes_.size())),
      drawn_(agent_->spaces().action, observations_.rows()),
      probabilities_(inbox_lanes_.size()),
      earned_(inbox_lanes_.size()),
      delivery_{Transitions(agent_->spaces())},
      acting_observations_(agent_->spaces().observation),
      decisions_(agent_->spaces().action) {
  if (options.reward_delay > 0) waiting_.emplace(options.lane_count, options.reward_delay);
}

Interaction::~Interaction() {
  backlog_.reset();
  due_.clear();
  if (waiting_) waiting_->ReleaseAll(due_);
  const Agent::Turn state = agent_->Lock();
  // The inbox keeps any failure.
  for (const Delivery& delivery : due_) delivery.To(*agent_, state->inbox).IgnoreError();
  for (const int32_t lane : inbox_lanes_) state->inbox.CloseLane(lane);
}

bool Interaction::Prepare() {
  if (backlog_ != nullptr) return true;
  if (std::optional<Agent::Turn> turn = agent_->TryLock()) turn_.emplace(*std::move(turn));
  return turn_.has_value();
}

absl::Status Interaction::Apply(const Events& events) {
  RETURN_IF_ERROR(agent_->CheckRoom());
  RETURN_IF_ERROR(SortRewards(events));
  RETURN_IF_ERROR(CheckOrder(events));
  Gather(events);
  if (delivery_.transitions.rows() > 0) RETURN_IF_ERROR(agent_->Check(delivery_.transitions));
  const Query query{acting_observations_, acting_masks_, false, acting_starts_};
  decisions_.actions.Resize(0);
  if (backlog_ != nullptr) {
    RETURN_IF_ERROR(backlog_->Admits());
    for (const Delivery& delivery : Release(events)) backlog_->Post(delivery);
    if (!acting_lanes_.empty()) agent_->Act(query, decisions_);
  } else {
    const Agent::Turn state = turn_ ? *std::move(turn_) : agent_->Lock();
    turn_.reset();
    RETURN_IF_ERROR(state->inbox.failure());
    for (const Delivery& delivery : Release(events)) {
      RETURN_IF_ERROR(delivery.To(*agent_, state->inbox));
    }
    if (!acting_lanes_.empty()) state->inbox.Explore(query, decisions_);
  }
  Remember();
  return absl::OkStatus();
}

absl::Status Interaction::CheckLane(int32_t lane, absl::string_view field, size_t index) const {
  if (lane >= 0 && lane < phases_.size()) return absl::OkStatus();
  return Invalid(field, "[", index, "] is lane ", lane, ", but the stream has lanes 0 to ",
                 phases_.size() - 1);
}

absl::Status Interaction::SortRewards(const Events& events) {
  lane_rewards_.clear();
  late_rewards_.clear();
  for (size_t i = 0; i < events.extra_rewards.size(); ++i) {
    const Events::ExtraReward& extra = events.extra_rewards[i];
    absl::StatusOr<WaitingSteps::Place> place = WaitingSteps::Place{extra.lane, nullptr};
    if (extra.decision != 0) {
      place = waiting_ ? waiting_->Find(extra.decision)
                       : NotNow("on a stream that was opened without a reward_delay");
    }
    if (!place.ok()) {
      return {place.status().code(),
              absl::StrCat("extra reward ", i, " names a decision ", place.status().message())};
    }
    if (place->reward != nullptr) {
      late_rewards_.emplace_back(place->reward, extra.amount);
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
  Transitions& rows = delivery_.transitions;
  rows.Clear();
  delivery_.cuts.clear();
  acting_lanes_.clear();
  acting_observations_.Resize(0);
  acting_masks_.legal.clear();
  acting_starts_.clear();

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
      rows.lanes.push_back(inbox_lanes_[lane]);
    } else if (next_phases_[lane] == Phase::kActed) {
      delivery_.cuts.push_back(inbox_lanes_[lane]);
    }
    next_phases_[lane] = Phase::kIdle;
    if (events.ends_episode(row)) continue;
    next_phases_[lane] = Phase::kActed;
    acting_lanes_.push_back(lane);
    acting_observations_.Append(events.observations, row);
    acting_masks_.Append(events.masks, row);
    acting_starts_.push_back(events.starts[row]);
  }
}

std::span<const Delivery> Interaction::Release(const Events& events) {
  if (!waiting_) return {&delivery_, 1};
  for (const auto& [reward, amount] : late_rewards_) *reward += amount;
  due_.clear();
  // Only a lane's first row in a request can close its open decision.
  std::vector<Phase> phases = phases_;
  for (int row = 0, step = 0; row < events.lanes.size(); ++row) {
    const int32_t lane = events.lanes[row];
    if (std::exchange(phases[lane], Phase::kIdle) != Phase::kActed) continue;
    const int end = events.starts[row] ? step : step + 1;
    Delivery outcome{delivery_.transitions.Slice(step, end)};
    if (events.starts[row]) outcome.cuts = {inbox_lanes_[lane]};
    waiting_->Hold(lane, std::move(outcome), due_);
    step = end;
  }
  decision_ids_.clear();
  for (const int32_t lane : acting_lanes_) decision_ids_.push_back(waiting_->OpenDecision(lane));
  return due_;
}

void Interaction::Remember() {
  std::swap(phases_, next_phases_);
  for (const auto& [lane, reward] : lane_rewards_) earned_[lane] += reward;
  if (masks_.empty() && !acting_masks_.empty()) {
    masks_ = {acting_masks_.width, Flags(phases_.size() * acting_masks_.width, 1)};
  }
  for (int row = 0; row < acting_lanes_.size(); ++row) {
    const int32_t lane = acting_lanes_[row];
    observations_.CopyRow(lane, acting_observations_, row);
    std::ranges::fill(masks_.mutable_row(lane), 1);
    std::ranges::copy(acting_masks_.row(row), masks_.mutable_row(lane).begin());
    drawn_.CopyRow(lane, decisions_.drawn(), row);
    probabilities_[lane] = decisions_.probabilities[row];
    earned_[lane] = 0;
  }
}

}  // namespace rlserve
