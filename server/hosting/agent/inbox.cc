#include "server/hosting/agent/inbox.h"

#include <algorithm>
#include <functional>
#include <numeric>

#include "absl/strings/ascii.h"
#include "absl/time/clock.h"
#include "agents/league/league_learner.h"
#include "core/archive.h"
#include "core/status.h"
#include "server/hosting/agent/blueprint.h"
#include "server/hosting/agent/experience_checksum.h"
#include "server/hosting/guard.h"

namespace rlserve {
namespace {

// Points spread out as learning goes on, so that a history stays a few hundred long.
int64_t NextRecord(int64_t transitions) {
  return transitions + std::max<int64_t>(200, transitions / 50);
}

}  // namespace

Inbox::Inbox(std::unique_ptr<Learner> learner, const Blueprint& blueprint)
    : learner_(std::move(learner)),
      watched_(learner_->games() == nullptr &&
               (learner_->traits().keep_best || learner_->log() != nullptr)),
      watchdog_(blueprint.spaces.observation, blueprint.discount()),
      exploration_(blueprint.seed(), kExplorationStream),
      next_record_(NextRecord(0)) {}

absl::Status Inbox::Admits(const Transitions& transitions) const {
  RETURN_IF_ERROR(failure_);
  return transitions.rows() == 0 ? absl::OkStatus() : learner_->Check(transitions);
}

absl::Status Inbox::Accept(const Transitions& transitions) {
  RETURN_IF_ERROR(failure_);
  const int rows = transitions.rows();
  if (rows == 0) return absl::OkStatus();
  Teach(&transitions, rows, [&] { return learner_->Learn(transitions); });
  transitions_ += rows;

  const int32_t* const lanes = transitions.lanes.empty() ? nullptr : transitions.lanes.data();
  for (int row = 0; row < rows; ++row) {
    if (lanes != nullptr) lane_returns_[lanes[row]] += transitions.rewards[row];
    if (!transitions.ends_episode(row)) continue;
    ++episodes_;
    if (lanes == nullptr) continue;
    returns_[return_count_++ % returns_.size()] = std::exchange(lane_returns_[lanes[row]], 0);
  }
  return RecordIfDue();
}

absl::Status Inbox::AcceptFromClient(const Transitions& transitions) {
  if (failure_.ok()) checksum_ += ExperienceChecksum(transitions);
  return Accept(transitions);
}

void Inbox::CountLogged(int64_t rows, int64_t episodes, uint64_t checksum) {
  checksum_ += checksum;
  transitions_ += rows;
  episodes_ += episodes;
}

absl::Status Inbox::Remember(const Transitions& transitions) {
  RETURN_IF_ERROR(failure_);
  const int64_t version = policy_version_;
  const int64_t updates = learner_->Report().updates;
  Teach(&transitions, transitions.rows(), [&] { return learner_->Remember(transitions); });
  // Rows that are only stored must not unseat the best policy of a run.
  if (learner_->Report().updates == updates) policy_version_ = version;
  return failure_;
}

absl::Status Inbox::Relearn(const Transitions& transitions) {
  RETURN_IF_ERROR(failure_);
  Teach(&transitions, transitions.rows(), [&] { return learner_->Learn(transitions); });
  logged_steps_ += transitions.rows();
  return RecordIfDue();
}

absl::Status Inbox::Rehearse(int steps) {
  RETURN_IF_ERROR(failure_);
  Teach(nullptr, steps, [&] { return learner_->Rehearse(steps); });
  logged_steps_ += steps;
  return RecordIfDue();
}

absl::Status Inbox::AcceptGame(GameRecord record) {
  RETURN_IF_ERROR(failure_);
  int positions = 0;
  Teach(nullptr, 0, [&] {
    positions = learner_->games()->Add(std::move(record));
    return absl::OkStatus();
  });
  policy_version_ += positions;
  transitions_ += positions;
  ++episodes_;
  return RecordIfDue();
}

absl::Status Inbox::AcceptGameFromClient(GameRecord record) {
  if (failure_.ok()) checksum_ += ExperienceChecksum(record);
  return AcceptGame(std::move(record));
}

absl::Status Inbox::Practise() {
  RETURN_IF_ERROR(failure_);
  Teach(nullptr, 1, [&] { return learner_->games()->Update(); });
  return failure_;
}

absl::StatusOr<LeagueRound> Inbox::PlayRound(absl::FunctionRef<bool()> stopped) {
  RETURN_IF_ERROR(failure_);
  LeagueRound round;
  Teach(nullptr, 1, [&]() -> absl::Status {
    ASSIGN_OR_RETURN(round, dynamic_cast<LeagueLearner&>(*learner_->games()).PlayRound(stopped));
    return absl::OkStatus();
  });
  transitions_ += round.own_steps;
  episodes_ += round.games;
  RETURN_IF_ERROR(RecordIfDue());
  return round;
}

void Inbox::Teach(const Transitions* rows, int steps, absl::FunctionRef<absl::Status()> work) {
  Stop(GuardMemory([&] {
    if (watched_ && rows != nullptr) watchdog_.Observe(*learner_, *rows);
    RETURN_IF_ERROR(work());
    return watched_ ? watchdog_.Check(*learner_, steps) : absl::OkStatus();
  }));
  policy_version_ += steps;
}

absl::Status Inbox::RecordIfDue() {
  if (steps() >= next_record_) {
    next_record_ = NextRecord(steps());
    Record();
  }
  return failure_;
}

absl::Status Inbox::AdmitsLanes(int count) const {
  const int held = lanes_held_by(Holder::kStream) + lanes_held_by(Holder::kRun);
  if (count > kMaxLanes - held) {
    return TooLarge("an agent takes at most ", kMaxLanes, " lanes at once, and has ", held,
                    " already");
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<int32_t>> Inbox::OpenLanes(int count, Holder holder) {
  RETURN_IF_ERROR(AdmitsLanes(count));
  std::vector<int32_t> lanes(count);
  for (int32_t& lane : lanes) lane = OpenLane(holder);
  return lanes;
}

int32_t Inbox::OpenLane(Holder holder) {
  if (free_lanes_.empty()) {
    free_lanes_.push_back(static_cast<int32_t>(holders_.size()));
    holders_.emplace_back();
    lane_returns_.emplace_back();
  }
  const int32_t lane = free_lanes_.back();
  free_lanes_.pop_back();
  holders_[lane] = holder;
  ++held_[static_cast<int>(holder)];
  return lane;
}

void Inbox::CutLane(int32_t lane) {
  lane_returns_[lane] = 0;
  if (failure_.ok()) Stop(GuardMemory([&] { return learner_->CutLane(lane); }));
}

void Inbox::CloseLane(int32_t lane) {
  CutLane(lane);
  --held_[static_cast<int>(std::exchange(holders_[lane], Holder::kNobody))];
  free_lanes_.push_back(lane);
}

void Inbox::CloseLanesOf(Holder holder) {
  for (int32_t lane = 0; lane < holders_.size(); ++lane) {
    if (holders_[lane] == holder) CloseLane(lane);
  }
}

void Inbox::Stop(const absl::Status& reason) {
  if (reason.ok() || !failure_.ok()) return;
  failure_ = NotNow("the agent has stopped learning: ", reason.message());
  watchdog_.Engage(*learner_);
}

void Inbox::Record(const Measurements& values) {
  HistoryPoint point{steps(), absl::ToDoubleSeconds(absl::Now() - absl::UnixEpoch()), values};
  for (const auto& [name, value] : values) measurements_[name] = value;
  point.values.merge(std::exchange(notes_, {}));
  const LearnerReport report = learner_->Report();
  point.values.insert(report.statistics.begin(), report.statistics.end());
  if (const std::optional<double> mean = episode_return()) point.values["episode_return"] = *mean;
  history_.push_back(std::move(point));
}

std::optional<double> Inbox::episode_return() const {
  if (return_count_ == 0) return std::nullopt;
  return std::accumulate(returns_.begin(), returns_.end(), 0.0) /
         static_cast<double>(std::min<int64_t>(return_count_, returns_.size()));
}

bool Inbox::IsSound() const {
  const auto is_count = [](int64_t number) { return number >= 0 && number < int64_t{1} << 60; };
  const auto is_counted = [&](Holder holder) {
    return std::ranges::count(holders_, holder) == lanes_held_by(holder);
  };
  // These become the names of metrics.
  const auto is_named = [](const auto& entry) {
    return std::ranges::all_of(entry.first,
                               [](char c) { return absl::ascii_isalnum(c) || c == '_'; });
  };
  return lane_returns_.size() == holders_.size() && std::ranges::all_of(measurements_, is_named) &&
         std::ranges::all_of(free_lanes_,
                             [&](int32_t lane) { return Holds(Holder::kNobody, lane); }) &&
         std::ranges::all_of(std::array{Holder::kStream, Holder::kRun, Holder::kWriter},
                             is_counted) &&
         std::ranges::all_of(
             std::array{transitions_, logged_steps_, episodes_, policy_version_, return_count_},
             is_count);
}

void Inbox::Serialize(Archive& archive) {
  std::string failure(failure_.message());
  archive(*learner_, exploration_, failure, holders_, lane_returns_, free_lanes_, held_,
          transitions_, episodes_, policy_version_, returns_, return_count_, measurements_,
          next_record_, logged_steps_);
  watchdog_.Serialize(archive, *learner_);
  archive.Require(!archive.reading() || IsSound(), "a count or a lane");
  if (!archive.reading() || !archive.ok()) return;
  // A client cannot parse a reply whose text is not UTF-8.
  std::ranges::replace_if(failure, std::not_fn(absl::ascii_isascii), '?');
  if (!failure.empty()) failure_ = NotNow(failure);
}

void Inbox::SerializeChecksum(Archive& archive) { archive(checksum_); }

}  // namespace rlserve
