#include "server/hosting/interaction.h"

#include <algorithm>

#include "core/wire.h"

namespace rlserve {
namespace {

constexpr int64_t kMaxLaneBytes = int64_t{1} << 30;

}  // namespace

absl::StatusOr<std::unique_ptr<Interaction>> Interaction::Open(std::shared_ptr<Agent> agent,
                                                               int lane_count, bool real_time) {
  const int64_t lane_bytes = WireBytesPerRow(agent->spaces().observation, v1::TENSOR_FORM_DATA) +
                             WireBytesPerRow(agent->spaces().action, v1::TENSOR_FORM_DATA) +
                             agent->spaces().action.mask_width();
  if (lane_count > kMaxLaneBytes / lane_bytes) {
    return TooLarge("lane_count is ", lane_count, ", but at most ", kMaxLaneBytes / lane_bytes,
                    " lanes of these spaces fit in the 1 GiB that a stream may hold");
  }
  ASSIGN_OR_RETURN(std::vector<int32_t> lanes,
                   agent->Lock()->inbox.OpenLanes(lane_count, Inbox::Holder::kStream));
  return std::unique_ptr<Interaction>(
      new Interaction(std::move(agent), std::move(lanes), real_time));
}

Interaction::Interaction(std::shared_ptr<Agent> agent, std::vector<int32_t> inbox_lanes,
                         bool real_time)
    : agent_(std::move(agent)),
      inbox_lanes_(std::move(inbox_lanes)),
      backlog_(real_time ? std::make_unique<Backlog>(*agent_) : nullptr),
      phases_(inbox_lanes_.size()),
      observations_(agent_->spaces().observation, static_cast<int>(inbox_lanes_.size())),
      drawn_(agent_->spaces().action, observations_.rows()),
      probabilities_(inbox_lanes_.size()),
      earned_(inbox_lanes_.size()),
      delivery_{Transitions(agent_->spaces())},
      acting_observations_(agent_->spaces().observation),
      decisions_(agent_->spaces().action) {}

Interaction::~Interaction() {
  backlog_.reset();
  const Agent::Turn state = agent_->Lock();
  for (const int32_t lane : inbox_lanes_) state->inbox.CloseLane(lane);
}

bool Interaction::Prepare() {
  if (backlog_ != nullptr) return true;
  if (std::optional<Agent::Turn> turn = agent_->TryLock()) turn_.emplace(*std::move(turn));
  return turn_.has_value();
}

absl::Status Interaction::Apply(const Events& events) {
  RETURN_IF_ERROR(CheckOrder(events));
  Gather(events);
  if (delivery_.transitions.rows() > 0) RETURN_IF_ERROR(agent_->Check(delivery_.transitions));
  const Query query{acting_observations_, acting_masks_, false, acting_starts_};
  decisions_.actions.Resize(0);
  if (backlog_ != nullptr) {
    RETURN_IF_ERROR(backlog_->Post(delivery_));
    if (!acting_lanes_.empty()) agent_->Act(query, decisions_);
  } else {
    const Agent::Turn state = turn_ ? *std::move(turn_) : agent_->Lock();
    turn_.reset();
    RETURN_IF_ERROR(delivery_.To(state->inbox));
    if (!acting_lanes_.empty()) state->inbox.Explore(query, decisions_);
  }
  Remember(events);
  return absl::OkStatus();
}

absl::Status Interaction::CheckLane(int32_t lane, absl::string_view field, size_t index) const {
  if (lane >= 0 && lane < phases_.size()) return absl::OkStatus();
  return Invalid(field, "[", index, "] is lane ", lane, ", but the stream has lanes 0 to ",
                 phases_.size() - 1);
}

absl::Status Interaction::CheckOrder(const Events& events) {
  const auto no_episode = [](absl::string_view what, size_t index, int32_t lane) {
    return NotNow(what, index, " continues lane ", lane,
                  ", which has no episode under way; begin one with a row marked in starts");
  };
  for (size_t i = 0; i < events.extra_rewards.size(); ++i) {
    const int32_t lane = events.extra_rewards[i].first;
    RETURN_IF_ERROR(CheckLane(lane, "extra_rewards", i));
    if (phases_[lane] != Phase::kActed) return no_episode("extra reward ", i, lane);
  }
  next_phases_ = phases_;
  for (int row = 0; row < events.lanes.size(); ++row) {
    const int32_t lane = events.lanes[row];
    RETURN_IF_ERROR(CheckLane(lane, "lanes", row));
    if (next_phases_[lane] == Phase::kToAct) {
      return Invalid("row ", row, " is for lane ", lane, ", which must first be told its action");
    }
    if (!events.starts[row] && next_phases_[lane] == Phase::kIdle)
      return no_episode("row ", row, lane);
    if (!events.starts[row] && events.rewards.empty())
      return Invalid("row ", row, " needs rewards");
    next_phases_[lane] = events.ends_episode(row) ? Phase::kIdle : Phase::kToAct;
  }
  return absl::OkStatus();
}

// Builds the transitions and the query, and changes nothing that outlasts the request.
void Interaction::Gather(const Events& events) {
  std::vector<double> extra(events.extra_rewards.empty() ? 0 : earned_.size());
  for (const auto& [lane, reward] : events.extra_rewards) extra[lane] += reward;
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

void Interaction::Remember(const Events& events) {
  std::swap(phases_, next_phases_);
  for (const auto& [lane, reward] : events.extra_rewards) earned_[lane] += reward;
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
