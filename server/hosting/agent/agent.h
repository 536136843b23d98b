// A live agent: a learner that many clients share, and its folder.
#pragma once

#include <atomic>
#include <chrono>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "absl/synchronization/mutex.h"
#include "rlserve/v1/agent.pb.h"
#include "server/hosting/agent/agent_state.h"
#include "server/hosting/agent/blueprint.h"
#include "server/hosting/agent/changes.h"
#include "server/hosting/experience/backlog.h"
#include "server/hosting/experience/decision_table.h"
#include "server/hosting/quotas.h"
#include "server/hosting/workers/game_intake.h"
#include "server/hosting/workers/worker_traffic.h"
#include "server/metrics/counters.h"
#include "server/store/checkpoints.h"
#include "server/store/journal.h"
#include "server/store/store.h"

namespace rlserve {

// Gives a new learner what it is to know from the start. It may be null.
using Primer = std::function<absl::Status(Learner&)>;

// What the agents of one server share.
struct Workshop {
  const EnvRegistry& envs;
  const AlgorithmRegistry& algorithms;
  Team& team;
  Counters& counters;
  const Store& store;
  Quotas& quotas;
  // A checkpoint is due when an agent's journal has grown by this much.
  int64_t journal_bytes;
};

// Thread-safe. Whatever learns or saves takes turns through Lock; Act, Estimate and Summary never
// do, so they wait for neither.
class Agent {
 public:
  // Exclusive use of the state. When it ends, the rest of the server sees what changed.
  class Turn {
   public:
    Turn(Turn&&) = default;
    ~Turn();

    AgentState& operator*() const { return *agent_->state_; }
    AgentState* operator->() const { return agent_->state_.get(); }

    // Writes a change to the journal, and then applies it. If it cannot be written, nothing
    // changes.
    absl::Status Commit(Change change, absl::FunctionRef<bool()> cancelled = Never) const;
    // The two halves of Commit, for a caller with something to do between them. Once the first has
    // succeeded, the second must follow in this turn.
    absl::Status Record(Change change) const { return agent_->Append(change); }
    absl::Status Apply(Change change) const { return agent_->Learn(change); }
    // The same as Commit for what follows from an earlier change, and so is applied even if the
    // disk is full.
    absl::Status FollowUp(Change change) const;
    // Whether the journal should take no more before a checkpoint.
    bool full() const;

   private:
    friend class Agent;
    Turn(Agent& agent, std::unique_lock<std::mutex> lock)
        : agent_(&agent), lock_(std::move(lock)) {}

    Agent* agent_;
    std::unique_lock<std::mutex> lock_;
  };

  static absl::StatusOr<std::shared_ptr<Agent>> Create(const std::string& name, Blueprint blueprint,
                                                       const Blueprint::Lender& lender,
                                                       const Primer& prime,
                                                       const Workshop& workshop);
  // Reads its checkpoint and relearns its journal. UNAVAILABLE if `stop` says so first.
  static absl::StatusOr<std::shared_ptr<Agent>> Load(const std::string& name,
                                                     const Workshop& workshop,
                                                     absl::FunctionRef<bool()> stop);

  const std::string& name() const { return name_; }
  // Its folder. While the lock is held and the inbox has not failed, no other agent has this one.
  const Folder& folder() const { return folder_; }
  const Blueprint& blueprint() const { return blueprint_; }
  const Spaces& spaces() const { return blueprint_.spaces; }
  LearnerTraits traits() const { return state_->inbox.learner().traits(); }
  int memory_size() const { return state_->inbox.learner().policy().memory_size(); }
  // Null unless it learns from games. Without the lock, only its const methods that allow it.
  const GameLearner* games() const { return state_->inbox.learner().games(); }
  // RESOURCE_EXHAUSTED while it has outgrown the memory budget. Whatever brings experience asks.
  absl::Status CheckRoom() const { return blueprint_.memory->CheckGrowth("the agent"); }
  // Learner::Check.
  absl::Status Check(const Transitions& rows) const { return state_->inbox.learner().Check(rows); }

  // Callers are served in turn, so a run that locks again at once cannot starve a client.
  Turn Lock();
  // For a caller that will commit. If the journal is full it first waits for a checkpoint, and
  // fails if none can be written.
  absl::StatusOr<Turn> LockToCommit();
  std::optional<Turn> TryLockToCommit();
  Turn LockToFollowUp();
  // LockToCommit for a caller that others wait behind. Until the journal is `full`, it leaves the
  // checkpoint to SaveIfDue.
  absl::StatusOr<Turn> LockForLine();
  // Makes the checkpoint that the journal calls for, unless another caller is making it.
  void SaveIfDue();
  // Returns when all that has been committed would survive a power cut. Call it without a turn.
  absl::Status Sync();
  // LockToCommit, `work` and Sync.
  absl::Status Transact(absl::FunctionRef<absl::Status(const Turn&)> work);
  // For the steps of streams, which do not wait for Sync. A failure is logged and counted.
  void SyncJournal() { journal_.Sync().IgnoreError(); }
  Backlog& backlog() { return backlog_; }

  void Act(const Query& query, Decisions& decisions);
  Estimates Estimate(const Query& query) const;
  DecisionTable& decisions() { return decisions_; }
  SubmissionQueue& submissions() { return submissions_; }
  WorkerTraffic& traffic() { return traffic_; }
  int64_t policy_version() const { return policy_version_; }
  // A copy, that no longer changes, of the policy that answers such calls now.
  std::shared_ptr<Policy> Freeze(bool greedy);

  // Its progress, without spaces and settings. It includes every call that has returned, but the
  // statistics may lag a few milliseconds behind the steps of streams and runs.
  v1::AgentInfo Summary();
  // The points whose count of transitions is at least `from`.
  absl::StatusOr<std::vector<HistoryPoint>> History(int64_t from = 0);
  // Lets `use` at the files in its folder, with no save or deletion meanwhile. Not while locked.
  absl::Status UseFolder(absl::FunctionRef<absl::Status(const std::filesystem::path&)> use);

  // Frees the rows and lanes of writers that have gone silent, unless it is busy.
  void ExpireLanes();
  bool unsaved() const { return unsaved_; }
  // Writes a checkpoint, if anything has changed since the last.
  absl::Status Save();
  // Asks whatever is feeding it to stop soon.
  void BeginClosing() { closing_ = true; }
  bool closing() const { return closing_; }
  // Removes its folder. Whoever still holds it can act, but not learn.
  absl::Status Delete();

 private:
  friend class Backlog;
  using Clock = std::chrono::steady_clock;

  static constexpr char kBlueprintFile[] = "config";
  static bool Never() { return false; }

  // Its journal goes on from `position`.
  Agent(std::string name, Blueprint blueprint, std::unique_ptr<AgentState> state, int64_t position,
        const Workshop& workshop);

  int64_t journal_bytes() const { return journal_.end() - saved_position_; }
  // Whether the journal is past `times` what calls for a checkpoint.
  bool Overdue(int times) const;
  // Saves, if a checkpoint is due.
  absl::Status MakeRoom();
  absl::Status SaveLocked() ABSL_EXCLUSIVE_LOCKS_REQUIRED(folder_mutex_);
  // For the backlog, without the state's lock.
  absl::Status AppendAhead(absl::string_view entry);

  std::unique_lock<std::mutex> Queue();
  // These need the state's lock.
  absl::Status Append(Change change);
  absl::Status Learn(Change change, absl::FunctionRef<bool()> cancelled = Never);
  // What `traffic_` follows: games from all sources, or else workers' transitions.
  int64_t CountedResults() const;
  v1::AgentInfo Summarize();
  // Has the summary renewed when this turn ends, however recent it is.
  void OutdateSummary() { summarized_ = {}; }
  // `stored` are the segments of its replay that are on disk.
  Checkpoint Capture(std::vector<Segment> stored = {});
  void Publish();
  // Null if the learner's own policy is to answer.
  std::shared_ptr<Policy> Served(bool greedy) const;

  const std::string name_;
  const Blueprint blueprint_;
  const Workshop workshop_;
  const Folder folder_;
  DecisionTable decisions_;
  std::atomic<bool> closing_ = false;
  std::atomic<int64_t> policy_version_ = 0;
  std::atomic<int64_t> transitions_ = 0;
  std::atomic<int64_t> episodes_ = 0;
  std::atomic<uint64_t> checksum_ = 0;

  // Taken before `state_mutex_` by whoever takes both.
  absl::Mutex folder_mutex_;
  std::optional<Descriptor> folder_lock_ ABSL_GUARDED_BY(folder_mutex_);  // Unset once deleted.
  Checkpoints checkpoints_ ABSL_GUARDED_BY(folder_mutex_);
  // After a checkpoint that was due has failed: why, and when to try again.
  absl::Status no_room_ ABSL_GUARDED_BY(folder_mutex_);
  Clock::time_point next_attempt_ ABSL_GUARDED_BY(folder_mutex_);

  Journal journal_;
  std::atomic<int64_t> saved_position_ = 0;
  // The nanoseconds that the changes since the last checkpoint took to learn.
  std::atomic<int64_t> relearning_ = 0;

  // Whoever is next holds the turnstile, so that the last holder cannot get back in ahead.
  std::mutex turnstile_;
  std::mutex state_mutex_;
  const std::unique_ptr<AgentState> state_;
  std::atomic<bool> unsaved_ = false;
  Clock::time_point summarized_;
  // Applied by Load, which writes nothing, and journalled before the next change.
  std::optional<Reloading> unannounced_;

  SubmissionQueue submissions_;
  WorkerTraffic traffic_{games() != nullptr ? "games_per_second" : "worker_transitions_per_second",
                         CountedResults(), Clock::now()};

  mutable absl::Mutex published_mutex_;
  // These two are written under both locks, so either suffices to read them.
  std::shared_ptr<Policy> best_;
  std::shared_ptr<Policy> fallback_;
  v1::AgentInfo summary_ ABSL_GUARDED_BY(published_mutex_);
  Random act_seeds_ ABSL_GUARDED_BY(published_mutex_);

  // Last, since its thread uses the rest.
  Backlog backlog_{*this};
};

}  // namespace rlserve
