#include "client/cpp/remote_interaction.h"

#include <algorithm>
#include <utility>

#include "client/cpp/put.h"
#include "core/wire.h"

namespace rlserve {

absl::Status RemoteInteraction::Start(const Batch& observations, const Masks& masks) {
  return Send(
      {.observations = observations, .masks = masks, .starts = Flags(observations.rows(), true)});
}

absl::Status RemoteInteraction::Send(const Rows& rows) {
  request_.mutable_lanes()->Assign(rows.lanes.begin(), rows.lanes.end());
  Put(rows.observations, *request_.mutable_observations());
  Put(rows.masks.legal, *request_.mutable_masks());
  Put(rows.rewards, *request_.mutable_rewards());
  Put(rows.terminated, *request_.mutable_terminated());
  Put(rows.truncated, *request_.mutable_truncated());
  absl::Status status = Deliver(rows);
  // A new stream would give the decision ids that the caller holds to other decisions.
  for (Outage outage(client_.connection());
       absl::IsUnavailable(status) && opening_.open().reward_delay() == 0;) {
    if (status = outage.Ride(status); !status.ok()) break;
    if (status = Open(); !status.ok()) continue;
    ++reconnections_;
    for (int lane = 0; lane < std::max(opening_.open().lane_count(), 1); ++lane) cut_.insert(lane);
    status = Deliver(rows);
  }
  request_.clear_extra_rewards();
  RETURN_IF_ERROR(status);
  return ReadResponse();
}

absl::Status RemoteInteraction::Deliver(const Rows& rows) {
  Put(rows.starts, *request_.mutable_starts());
  if (cut_.empty()) return Exchange();

  std::vector<int32_t> lanes = rows.lanes;
  for (int row = 0; rows.lanes.empty() && row < rows.observations.rows(); ++row) {
    lanes.push_back(row);
  }
  Flags starts = rows.starts.empty() ? Flags(lanes.size(), false) : rows.starts;
  for (size_t row = 0; row < std::min(lanes.size(), starts.size()); ++row) {
    if (cut_.contains(lanes[row])) starts[row] = true;
  }
  Put(starts, *request_.mutable_starts());
  auto& extras = *request_.mutable_extra_rewards();
  const auto is_cut = [&](const auto& extra) { return cut_.contains(extra.lane()); };
  extras.erase(std::remove_if(extras.begin(), extras.end(), is_cut), extras.end());
  RETURN_IF_ERROR(Exchange());
  for (const int32_t lane : lanes) cut_.erase(lane);
  return absl::OkStatus();
}

void RemoteInteraction::AddReward(int lane, double reward) {
  v1::InteractRequest::Reward& extra = *request_.add_extra_rewards();
  extra.set_lane(lane);
  extra.set_reward(reward);
}

void RemoteInteraction::AddLateReward(uint64_t decision_id, double reward) {
  AddReward(0, reward);
  request_.mutable_extra_rewards()->rbegin()->set_decision_id(decision_id);
}

absl::Status RemoteInteraction::Close() {
  if (!request_.extra_rewards().empty()) RETURN_IF_ERROR(Send({}));
  const absl::Status status = stream_->Close();
  // Otherwise, the agent took each step before it answered.
  const bool lags = opening_.open().real_time() || opening_.open().reward_delay() > 0;
  return absl::IsUnavailable(status) && !lags ? absl::OkStatus() : status;
}

// If it fails, the stream that was lost stays, so that a later call tries again.
absl::Status RemoteInteraction::Open() {
  auto stream = client_.OpenStream<v1::InteractRequest>();
  RETURN_IF_ERROR(stream.Exchange(opening_, response_));
  if (response_.has_error()) return StatusFromProto(response_.error());
  stream_ = std::move(stream);
  return absl::OkStatus();
}

absl::Status RemoteInteraction::Exchange() {
  RETURN_IF_ERROR(stream_->Exchange(request_, response_));
  return response_.has_error() ? StatusFromProto(response_.error()) : absl::OkStatus();
}

absl::Status RemoteInteraction::ReadResponse() {
  policy_version_ = response_.policy_version();
  lanes_.assign(response_.lanes().begin(), response_.lanes().end());
  decision_ids_.assign(response_.decision_ids().begin(), response_.decision_ids().end());
  if (lanes_.empty()) {
    actions_.Resize(0);
    return absl::OkStatus();
  }
  return ReadBatch(response_.actions(), "actions", "the simulator", response_.lanes_size(),
                   actions_);
}

}  // namespace rlserve
