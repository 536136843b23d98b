#include "server/hosting/agent/agent.h"

#include "core/archive.h"
#include "core/wire.h"
#include "server/hosting/agent/recovery.h"
#include "server/hosting/guard.h"

namespace rlserve {
namespace {

constexpr auto kSummaryLife = std::chrono::milliseconds(10);

}  // namespace

Agent::Agent(std::string name, Blueprint blueprint, std::unique_ptr<AgentState> state,
             int64_t position, const Workshop& workshop)
    : name_(std::move(name)),
      blueprint_(std::move(blueprint)),
      workshop_(workshop),
      folder_(workshop.store.FolderOf(name_)),
      decisions_(blueprint_.spaces.action),
      journal_(folder_, position, workshop.counters.store),
      state_(std::move(state)),
      act_seeds_(Random(blueprint_.seed(), kActStream).Next() + state_->inbox.transitions()) {
  Publish();
}

absl::StatusOr<std::shared_ptr<Agent>> Agent::Create(const std::string& name, Blueprint blueprint,
                                                     const Blueprint::Lender& lender,
                                                     const Primer& prime,
                                                     const Workshop& workshop) {
  blueprint.memory = std::make_shared<Claim>(workshop.quotas.memory);
  absl::StatusOr<std::unique_ptr<Learner>> made =
      blueprint.MakeLearner(workshop.algorithms, &workshop.team, lender);
  if (!made.ok()) {
    return WithAlternatives(made.status(), blueprint, workshop.algorithms, &workshop.team);
  }
  std::unique_ptr<Learner> learner = *std::move(made);
  if (prime) RETURN_IF_ERROR(prime(*learner));
  auto state = std::make_unique<AgentState>(std::move(learner), blueprint);
  std::shared_ptr<Agent> agent(
      new Agent(name, std::move(blueprint), std::move(state), 0, workshop));
  const auto fill = [&](const Folder& folder) {
    RETURN_IF_ERROR(folder.Write(kBlueprintFile, {agent->blueprint_.ToBytes()}));
    return agent->checkpoints_.Write(folder, agent->Capture());
  };
  ASSIGN_OR_RETURN(agent->folder_lock_, workshop.store.Create(name, fill));
  return agent;
}

absl::StatusOr<std::shared_ptr<Agent>> Agent::Load(const std::string& name,
                                                   const Workshop& workshop,
                                                   absl::FunctionRef<bool()> stop) {
  ASSIGN_OR_RETURN(Descriptor folder_lock, workshop.store.Open(name));
  const Folder folder = workshop.store.FolderOf(name);
  StoreCounters& counters = workshop.counters.store;
  Blueprint blueprint;
  std::unique_ptr<AgentState> state;
  Checkpoints checkpoints;
  Recovery recovery;
  const auto begin = [&]() -> absl::StatusOr<RecordLog*> {
    state.reset();
    ASSIGN_OR_RETURN(auto learner, blueprint.MakeLearner(workshop.algorithms, &workshop.team));
    state = std::make_unique<AgentState>(std::move(learner), blueprint);
    return state->inbox.learner().log();
  };
  const auto read = [&]() -> absl::Status {
    ASSIGN_OR_RETURN(const auto frames, folder.Read(kBlueprintFile, 1));
    ASSIGN_OR_RETURN(blueprint, Blueprint::Parse(frames[0], workshop.algorithms));
    RETURN_IF_ERROR(blueprint.FindGame(workshop.envs));
    blueprint.memory = std::make_shared<Claim>(workshop.quotas.memory);
    const auto finish = [&](absl::string_view bytes) { return LoadFromBytes(bytes, *state); };
    ASSIGN_OR_RETURN(const int damaged, checkpoints.Load(folder, begin, finish));
    counters.damaged_files += damaged;
    const Occasion occasion{*state, blueprint.spaces, folder, stop, stop};
    ASSIGN_OR_RETURN(recovery, Recover(checkpoints.position(), occasion, counters));
    recovery.changed |= damaged > 0;
    return absl::OkStatus();
  };
  if (const absl::Status status = read(); !status.ok()) {
    return Annotate(status, absl::StrCat("cannot load the agent ", Quote(name)));
  }
  std::shared_ptr<Agent> agent(
      new Agent(name, std::move(blueprint), std::move(state), recovery.position, workshop));
  agent->folder_lock_ = std::move(folder_lock);
  agent->saved_position_ = checkpoints.position();
  agent->relearning_ = recovery.time.count();
  agent->unannounced_ = recovery.reloading;
  agent->unsaved_ = recovery.changed;
  agent->checkpoints_ = std::move(checkpoints);
  return agent;
}

std::unique_lock<std::mutex> Agent::Queue() {
  const std::lock_guard next(turnstile_);
  return std::unique_lock(state_mutex_);
}

Agent::Turn Agent::Lock() { return {*this, Queue()}; }

Agent::Turn::~Turn() {
  if (!lock_) return;
  agent_->unsaved_ = true;
  agent_->Publish();
}

void Agent::Publish() {
  std::shared_ptr<Policy> best = state_->serves_best() ? state_->selection.best : nullptr;
  std::shared_ptr<Policy> fallback = state_->inbox.watchdog().fallback();
  if (best != best_ || fallback != fallback_) {
    const absl::MutexLock lock(&published_mutex_);
    best_.swap(best);
    fallback_.swap(fallback);
  }
  policy_version_ = state_->inbox.policy_version();
  transitions_ = state_->inbox.transitions();
  episodes_ = state_->inbox.episodes();
  checksum_ = state_->inbox.checksum();
  if (games() != nullptr || !state_->parcels.empty()) {
    traffic_.CountResults(CountedResults(), Clock::now());
  }
  if (Clock::now() - summarized_ > kSummaryLife) Summarize();
}

int64_t Agent::CountedResults() const {
  return games() != nullptr ? state_->inbox.episodes() : state_->parcels.stored();
}

v1::AgentInfo Agent::Summarize() {
  const Inbox& inbox = state_->inbox;
  const LearnerReport report = inbox.learner().Report();
  blueprint_.memory->Follow(GrownBytes(report, state_->inbox.learner().log()));
  v1::AgentInfo info;
  info.set_name(name_);
  info.set_algorithm(blueprint_.algorithm->name);
  info.set_env_id(blueprint_.env_id);
  info.set_transitions(inbox.transitions());
  info.set_episodes(inbox.episodes());
  info.set_experience_checksum(inbox.checksum());
  info.set_journal_bytes(journal_bytes());
  info.set_updates(report.updates);
  info.set_parameters(report.parameters);
  info.set_policy_version(inbox.policy_version());
  info.set_lanes(inbox.lanes_held_by(Inbox::Holder::kStream) +
                 inbox.lanes_held_by(Inbox::Holder::kWriter));
  if (const std::optional<double> mean = inbox.episode_return()) info.set_episode_return(*mean);
  for (const auto& [key, value] : report.statistics) (*info.mutable_statistics())[key] = value;
  for (const auto& [key, value] : inbox.measurements()) (*info.mutable_statistics())[key] = value;
  if (games() != nullptr || !state_->parcels.empty()) {
    Measurements arrivals;
    games() != nullptr ? state_->ledger.Report(arrivals) : state_->parcels.Report(arrivals);
    traffic_.Report(Clock::now(), arrivals);
    info.mutable_statistics()->insert(arrivals.begin(), arrivals.end());
  }
  info.set_logged_transitions(state_->logged.rows());
  info.set_logged_steps(inbox.logged_steps());
  if (state_->selection.best) info.set_best_return(state_->selection.best_return);
  if (state_->serves_best()) {
    info.set_best_policy_transitions(state_->selection.best_transitions);
  } else if (inbox.watchdog().fallback()) {
    info.set_best_policy_transitions(inbox.watchdog().fallback_steps());
  }
  if (!inbox.failure().ok()) *info.mutable_failure() = StatusToProto(inbox.failure());
  summarized_ = Clock::now();
  const absl::MutexLock lock(&published_mutex_);
  return summary_ = std::move(info);
}

v1::AgentInfo Agent::Summary() {
  if (const std::unique_lock idle(state_mutex_, std::try_to_lock); idle) return Summarize();
  const absl::MutexLock lock(&published_mutex_);
  v1::AgentInfo info = summary_;
  info.set_transitions(transitions_);
  info.set_episodes(episodes_);
  info.set_experience_checksum(checksum_);
  info.set_journal_bytes(journal_bytes());
  info.set_policy_version(policy_version_);
  return info;
}

std::shared_ptr<Policy> Agent::Served(bool greedy) const {
  const absl::MutexLock lock(&published_mutex_);
  return greedy && best_ ? best_ : fallback_;
}

void Agent::Act(const Query& query, Decisions& decisions) {
  absl::ReleasableMutexLock lock(&published_mutex_);
  Random random(act_seeds_.Next());
  lock.Release();
  const std::shared_ptr<Policy> best = Served(query.greedy);
  (best ? *best : state_->inbox.learner().policy()).Act(query, random, decisions);
}

Estimates Agent::Estimate(const Query& query) const {
  // Values are those behind the greedy choice, whichever probabilities are asked for.
  const std::shared_ptr<Policy> best = Served(true);
  const Policy& latest = state_->inbox.learner().policy();
  Estimates estimates = (best ? *best : latest).Estimate(query);
  if (const std::shared_ptr<Policy> acting = Served(query.greedy); acting != best) {
    estimates.probabilities = (acting ? *acting : latest).Estimate(query).probabilities;
  }
  return estimates;
}

std::shared_ptr<Policy> Agent::Freeze(bool greedy) {
  const std::unique_lock lock = Queue();
  const std::shared_ptr<Policy> served = Served(greedy);
  return served ? served : state_->inbox.learner().Freeze();
}

absl::StatusOr<std::vector<HistoryPoint>> Agent::History(int64_t from) {
  const absl::MutexLock folder_lock(&folder_mutex_);
  std::vector<HistoryPoint> points;
  if (folder_lock_) {
    ASSIGN_OR_RETURN(points, ReadHistory(folder_.path, from));
  }
  const std::unique_lock lock = Queue();
  // An agent that went back to a checkpoint has yet to live through these.
  while (!points.empty() && points.back().transitions > state_->inbox.steps()) points.pop_back();
  for (const HistoryPoint& point : state_->inbox.history()) {
    while (!points.empty() && points.back().transitions > point.transitions) points.pop_back();
    if (point.transitions < from) continue;
    if (points.empty() || points.back().transitions < point.transitions) points.push_back(point);
    for (const auto& [key, value] : point.values) points.back().values[key] = value;
  }
  return points;
}

absl::Status Agent::UseFolder(absl::FunctionRef<absl::Status(const std::filesystem::path&)> use) {
  const absl::MutexLock folder_lock(&folder_mutex_);
  if (!folder_lock_)
    return absl::NotFoundError(absl::StrCat("the agent ", Quote(name_), " was deleted"));
  return use(folder_.path);
}

void Agent::ExpireLanes() {
  std::unique_lock idle(state_mutex_, std::try_to_lock);
  if (!idle) return;
  Silence silence{state_->waiting.Silent()};
  for (const std::string& writer : state_->writers.Silent()) silence.writers.push_back(writer);
  if (silence.writers.empty() || !state_->inbox.failure().ok()) return Publish();
  // The inbox keeps a failure of the learner, and one of the disk only puts this off.
  Turn(*this, std::move(idle)).Commit(&silence).IgnoreError();
}

Checkpoint Agent::Capture(std::vector<Segment> stored) {
  v1::AgentInfo summary = Summarize();
  summary.clear_journal_bytes();
  Checkpoint checkpoint{summary.SerializeAsString()};
  state_->unlearned.clear();
  checkpoint.manifest.position = backlog_.Mark(state_->unlearned);
  checkpoint.manifest.unfinished = !state_->streams.empty();
  checkpoint.state = SaveToBytes(*state_);
  state_->unlearned.clear();
  checkpoint.manifest.segments = std::move(stored);
  if (RecordLog* const log = state_->inbox.learner().log()) Checkpoints::Capture(*log, checkpoint);
  return checkpoint;
}

absl::Status Agent::Save() {
  const absl::MutexLock folder_lock(&folder_mutex_);
  return SaveLocked();
}

absl::Status Agent::SaveLocked() {
  if (!folder_lock_) return absl::OkStatus();
  std::unique_lock lock = Queue();
  if (!unsaved_.exchange(false) && !Overdue(1)) return absl::OkStatus();
  const auto unlocked = [&](absl::FunctionRef<absl::Status()> work) {
    lock.unlock();
    absl::Status outcome = work();
    lock = Queue();
    return outcome;
  };
  const absl::Status status = GuardMemory([&]() -> absl::Status {
    std::vector<Segment> stored;
    if (RecordLog* const log = state_->inbox.learner().log()) {
      ASSIGN_OR_RETURN(stored, checkpoints_.WriteAhead(folder_, *log, unlocked));
    }
    const Checkpoint checkpoint = Capture(std::move(stored));
    const std::vector<HistoryPoint> points = state_->inbox.history();
    const int64_t relearning = relearning_;
    lock.unlock();
    // The checkpoint before this one needs it, should this one be damaged.
    SyncJournal();
    // First, since a crash between the two would otherwise leave a gap in the history.
    const absl::Status recorded = AppendHistory(folder_.path, points);
    const int64_t older = checkpoints_.position();
    RETURN_IF_ERROR(checkpoints_.Write(folder_, checkpoint));
    journal_.Settle(checkpoints_.position(), older);
    saved_position_ = checkpoints_.position();
    relearning_ -= relearning;
    RETURN_IF_ERROR(recorded);
    lock = Queue();
    std::vector<HistoryPoint>& unsaved = state_->inbox.history();
    unsaved.erase(unsaved.begin(), unsaved.begin() + std::ssize(points));
    return absl::OkStatus();
  });
  ++(status.ok() ? workshop_.counters.saves : workshop_.counters.failed_saves);
  if (status.ok()) return status;
  unsaved_ = true;
  return Annotate(status, absl::StrCat("cannot save the agent ", Quote(name_)));
}

absl::Status Agent::Delete() {
  const absl::MutexLock folder_lock(&folder_mutex_);
  if (!folder_lock_) return absl::OkStatus();
  // An append or a sync that came while the folder goes would miss it, and report a failing disk.
  journal_.Suspend(NotNow("the agent ", Quote(name_), " is being deleted"));
  SyncJournal();
  if (absl::Status status = workshop_.store.Delete(name_, /*held=*/true); !status.ok()) {
    journal_.Suspend(absl::OkStatus());
    return status;
  }
  folder_lock_.reset();
  journal_.Close(NotNow("the agent ", Quote(name_), " was deleted"));
  BeginClosing();
  Lock()->inbox.Stop(absl::NotFoundError("it was deleted"));
  return absl::OkStatus();
}

}  // namespace rlserve
