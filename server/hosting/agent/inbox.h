// The one ordered way in to a learner.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "agents/learner.h"
#include "server/hosting/agent/watchdog.h"
#include "server/store/history.h"

namespace rlserve {

struct Blueprint;
struct GameRecord;
struct LeagueRound;

// Hosted runs, streams and uploads all put their transitions here. It hands out lanes, keeps the
// counts and takes the history. Not thread-safe: Agent::Lock guards it.
class Inbox {
 public:
  // The most lanes that streams and runs hold at once, and the most that writers do.
  static constexpr int kMaxLanes = 1 << 16;

  // A long request is learned this many rows at a time, so that a shutdown need not wait for it
  // all.
  static constexpr int kSliceRows = 128;

  // A stream's lanes end when the agent is next loaded, whereas those of runs and writers go on.
  enum class Holder : uint8_t { kNobody, kStream, kRun, kWriter };

  Inbox(std::unique_ptr<Learner> learner, const Blueprint& blueprint);

  Learner& learner() { return *learner_; }
  const Learner& learner() const { return *learner_; }

  // Whether it would learn from these. Accept may be called only if so.
  absl::Status Admits(const Transitions& transitions) const;
  // An error means that the learner has stopped.
  absl::Status Accept(const Transitions& transitions);
  // The same, and it adds them to the checksum. A hosted run's are too many and too cheap for that.
  absl::Status AcceptFromClient(const Transitions& transitions);

  // Logged rows are counted once, when they are uploaded, and then pass through Remember. Training
  // on them, by Relearn or Rehearse, counts as logged steps. Errors are as for Accept.
  void CountLogged(int64_t rows, int64_t episodes, uint64_t checksum);
  absl::Status Remember(const Transitions& transitions);
  absl::Status Relearn(const Transitions& transitions);
  absl::Status Rehearse(int steps);

  // For a learner of games: takes one that passed CheckRecord, which counts as an episode and its
  // positions as transitions; and makes an update that is due. Errors are as for Accept.
  absl::Status AcceptGame(GameRecord record);
  absl::Status AcceptGameFromClient(GameRecord record);
  absl::Status Practise();
  // For a league: has it play a round and learn from it, unless that is `stopped`. Errors are as
  // for Accept.
  absl::StatusOr<LeagueRound> PlayRound(absl::FunctionRef<bool()> stopped);

  // Chooses the actions that will be learned from, with a generator that nothing else draws on.
  void Explore(const Query& query, Decisions& decisions) {
    learner_->policy().Act(query, exploration_, decisions);
  }

  // Whether a stream or a run may have this many more.
  absl::Status AdmitsLanes(int count) const;
  absl::StatusOr<std::vector<int32_t>> OpenLanes(int count, Holder holder);
  int32_t OpenLane(Holder holder);
  // The lane's episode, if one is under way, counts as truncated.
  void CutLane(int32_t lane);
  void CloseLane(int32_t lane);
  void CloseLanesOf(Holder holder);
  bool Holds(Holder holder, int32_t lane) const {
    return lane >= 0 && lane < holders_.size() && holders_[lane] == holder;
  }
  int lanes_held_by(Holder holder) const { return held_[static_cast<int>(holder)]; }

  // Notes a change to the policy other than by learning.
  void AdvanceVersion() { ++policy_version_; }
  // Nothing more will be learned. Unless it has already stopped, `reason` is what callers get.
  void Stop(const absl::Status& reason);

  // Adds a point to the history. The values also stay among the statistics.
  void Record(const Measurements& values = {});
  // Adds a value to the next point, and to nothing else.
  void Note(const std::string& name, double value) { notes_[name] = value; }
  // The points that are not yet on disk.
  std::vector<HistoryPoint>& history() { return history_; }

  int64_t transitions() const { return transitions_; }
  int64_t logged_steps() const { return logged_steps_; }
  // The clock of the history.
  int64_t steps() const { return transitions_ + logged_steps_; }
  int64_t episodes() const { return episodes_; }
  // See AgentInfo.experience_checksum.
  uint64_t checksum() const { return checksum_; }
  int64_t policy_version() const { return policy_version_; }
  // The mean over the most recent episodes.
  std::optional<double> episode_return() const;
  const Measurements& measurements() const { return measurements_; }
  const absl::Status& failure() const { return failure_; }
  const Watchdog& watchdog() const { return watchdog_; }

  void Serialize(Archive& archive);
  // What format 2 added.
  void SerializeChecksum(Archive& archive);

 private:
  // Has the learner do `work`, for `steps` steps, on `rows` if there are any.
  void Teach(const Transitions* rows, int steps, absl::FunctionRef<absl::Status()> work);
  // Whether what was read hangs together.
  bool IsSound() const;
  // Returns the failure, if there is one.
  absl::Status RecordIfDue();

  std::unique_ptr<Learner> learner_;
  // A table cannot diverge, and may be too large to copy. A learner of games publishes only sound
  // models.
  const bool watched_;
  Watchdog watchdog_;
  Random exploration_;
  absl::Status failure_;

  std::vector<Holder> holders_;       // Per lane.
  std::vector<double> lane_returns_;  // Per lane: the rewards of its episode so far.
  std::vector<int32_t> free_lanes_;
  std::array<int, 4> held_ = {};

  int64_t transitions_ = 0;
  int64_t logged_steps_ = 0;
  int64_t episodes_ = 0;
  uint64_t checksum_ = 0;
  int64_t policy_version_ = 0;
  // The latest whole returns, as a ring. Rows without lanes give none.
  std::array<double, 100> returns_ = {};
  int64_t return_count_ = 0;

  Measurements measurements_;
  Measurements notes_;
  std::vector<HistoryPoint> history_;
  int64_t next_record_ = 0;
};

}  // namespace rlserve
