#include "server/hosting/experience/streams.h"

#include <algorithm>

#include "core/archive.h"
#include "core/status.h"

namespace rlserve {

void Steps::LateReward::Serialize(Archive& archive) { archive(lane, age, amount); }

Steps Steps::Slice(int begin) const {
  Steps slice{transitions.Slice(begin, std::min(begin + Inbox::kSliceRows, transitions.rows())),
              stream};
  if (begin == 0) {
    slice.cuts = cuts;
    slice.late_rewards = late_rewards;
  }
  return slice;
}

void Steps::Serialize(Archive& archive) { archive(transitions, stream, cuts, late_rewards); }

void Streams::Open(uint64_t stream, int lane_count, int reward_delay, Inbox& inbox) {
  const auto [entry, is_new] = streams_.try_emplace(stream, Stream{reward_delay});
  if (!is_new) return;
  Stream& opened = entry->second;
  if (reward_delay > 0) opened.outcomes.resize(lane_count);
  opened.lanes.reserve(lane_count);
  while (opened.lanes.size() < lane_count) {
    opened.lanes.push_back(inbox.OpenLane(Inbox::Holder::kStream));
  }
}

absl::Status Streams::Take(Steps& steps, Inbox& inbox, absl::FunctionRef<bool()> stop) {
  RETURN_IF_ERROR(inbox.failure());
  const auto found = streams_.find(steps.stream);
  if (found == streams_.end()) return absl::DataLossError("the steps are of no open stream");
  Stream& stream = found->second;
  const auto is_lane = [&](int32_t lane) { return lane >= 0 && lane < stream.lanes.size(); };
  const auto is_waiting = [&](const Steps::LateReward& late) {
    return stream.delay > 0 && is_lane(late.lane) && late.age > 0 &&
           late.age <= stream.outcomes[late.lane].size();
  };
  if (!std::ranges::all_of(steps.transitions.lanes, is_lane) ||
      !std::ranges::all_of(steps.cuts, is_lane) ||
      !std::ranges::all_of(steps.late_rewards, is_waiting)) {
    return absl::DataLossError("the steps do not fit their stream");
  }

  const int rows = steps.transitions.rows();
  if (rows <= Inbox::kSliceRows) return TakeSlice(steps, stream, inbox);
  for (int begin = 0; begin < rows; begin += Inbox::kSliceRows) {
    if (stop()) return absl::UnavailableError("the agent is closing");
    Steps slice = steps.Slice(begin);
    RETURN_IF_ERROR(TakeSlice(slice, stream, inbox));
  }
  return absl::OkStatus();
}

absl::Status Streams::TakeSlice(Steps& steps, Stream& stream, Inbox& inbox) const {
  Transitions& rows = steps.transitions;
  if (stream.delay == 0) {
    for (const int32_t lane : steps.cuts) inbox.CutLane(stream.lanes[lane]);
    for (int32_t& lane : rows.lanes) lane = stream.lanes[lane];
    return inbox.AcceptFromClient(rows);
  }
  for (const Steps::LateReward& late : steps.late_rewards) {
    for (double& reward : stream.outcomes[late.lane].end()[-late.age].rewards) {
      reward += late.amount;
    }
  }
  const auto hold = [&](int32_t lane, Transitions outcome) {
    stream.outcomes[lane].push_back(std::move(outcome));
    return stream.outcomes[lane].size() > stream.delay ? ReleaseOldest(stream, lane, inbox)
                                                       : absl::OkStatus();
  };
  for (const int32_t lane : steps.cuts) RETURN_IF_ERROR(hold(lane, Transitions(spaces_)));
  for (int row = 0; row < rows.rows(); ++row) {
    RETURN_IF_ERROR(hold(rows.lanes[row], rows.Slice(row, row + 1)));
  }
  return absl::OkStatus();
}

absl::Status Streams::ReleaseOldest(Stream& stream, int32_t lane, Inbox& inbox) {
  Transitions outcome = std::move(stream.outcomes[lane].front());
  stream.outcomes[lane].pop_front();
  if (outcome.rows() == 0) inbox.CutLane(stream.lanes[lane]);
  outcome.lanes.assign(outcome.rows(), stream.lanes[lane]);
  return inbox.AcceptFromClient(outcome);
}

void Streams::Close(uint64_t stream, Inbox& inbox, absl::FunctionRef<bool()> stop) {
  const auto found = streams_.find(stream);
  if (found == streams_.end()) return;
  Stream& closing = found->second;
  for (int32_t lane = 0; lane < closing.outcomes.size(); ++lane) {
    while (!closing.outcomes[lane].empty()) {
      if (stop()) return;
      // The inbox keeps any failure.
      ReleaseOldest(closing, lane, inbox).IgnoreError();
    }
  }
  for (const int32_t lane : closing.lanes) inbox.CloseLane(lane);
  streams_.erase(found);
}

void Streams::CloseAll(Inbox& inbox, absl::FunctionRef<bool()> stop) {
  for (auto next = streams_.begin(); next != streams_.end();) Close((next++)->first, inbox, stop);
  // A checkpoint of format 1 has the lanes of streams, but not the streams.
  if (streams_.empty()) inbox.CloseLanesOf(Inbox::Holder::kStream);
}

void Streams::Serialize(Archive& archive, const Inbox& inbox) {
  std::vector<uint64_t> ids;
  for (const auto& [id, stream] : streams_) ids.push_back(id);
  archive(ids);
  for (const uint64_t id : ids) {
    Stream& stream = streams_[id];
    archive(stream.delay, stream.lanes);
    const auto is_held = [&](int32_t lane) { return inbox.Holds(Inbox::Holder::kStream, lane); };
    archive.Require(stream.delay >= 0 && std::ranges::all_of(stream.lanes, is_held), "a stream");
    if (!archive.ok()) return;
    if (stream.delay > 0) stream.outcomes.resize(stream.lanes.size());
    for (std::deque<Transitions>& outcomes : stream.outcomes) {
      uint64_t count = outcomes.size();
      archive(count);
      for (uint64_t index = 0; index < count && archive.ok(); ++index) {
        if (archive.reading()) outcomes.emplace_back(spaces_);
        archive(outcomes[index]);
        archive.Require(outcomes[index].IsWhole(), "a waiting step");
      }
    }
  }
}

}  // namespace rlserve
