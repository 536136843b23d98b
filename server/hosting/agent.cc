#include "server/hosting/agent.h"

#include "core/archive.h"
#include "core/wire.h"
#include "server/hosting/guard.h"

namespace rlserve {
namespace {

constexpr char kBlueprintFile[] = "config";
constexpr auto kSummaryLife = std::chrono::milliseconds(10);

}  // namespace

void AgentState::ServeBest() {
  if (serves_best()) return;
  inbox.AdvanceVersion();
  selection.served_version = inbox.policy_version();
}

void AgentState::Serialize(Archive& archive) {
  archive(inbox, writers, waiting, logged, rollout);
  selection.Serialize(archive, inbox.learner());
  if (inbox.learner().games() != nullptr) archive(ledger, uncounted_steps);
  archive.Require(
      !archive.reading() || (writers.Fits(inbox) && logged.Fits(inbox) && rollout.Fits(inbox)),
      "the state of a lane");
}

Agent::Agent(std::string name, Blueprint blueprint, std::unique_ptr<AgentState> state,
             const Workshop& workshop)
    : name_(std::move(name)),
      blueprint_(std::move(blueprint)),
      workshop_(workshop),
      decisions_(blueprint_.spaces.action),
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
  std::shared_ptr<Agent> agent(new Agent(name, std::move(blueprint), std::move(state), workshop));
  const auto fill = [&](const std::filesystem::path& folder) {
    RETURN_IF_ERROR(WriteFrames(folder / kBlueprintFile, {agent->blueprint_.ToBytes()}));
    return agent->checkpoints_.Write(folder, agent->Capture());
  };
  ASSIGN_OR_RETURN(agent->folder_, workshop.store.Create(name, fill));
  return agent;
}

absl::StatusOr<std::shared_ptr<Agent>> Agent::Load(const std::string& name,
                                                   const Workshop& workshop) {
  ASSIGN_OR_RETURN(AgentFolder folder, workshop.store.Open(name));
  Blueprint blueprint;
  std::unique_ptr<AgentState> state;
  Checkpoints checkpoints;
  const auto begin = [&]() -> absl::StatusOr<RecordLog*> {
    ASSIGN_OR_RETURN(auto learner, blueprint.MakeLearner(workshop.algorithms, &workshop.team));
    state = std::make_unique<AgentState>(std::move(learner), blueprint);
    return state->inbox.learner().log();
  };
  const auto read = [&]() -> absl::Status {
    ASSIGN_OR_RETURN(const auto frames, ReadFrames(folder.path / kBlueprintFile, 1));
    ASSIGN_OR_RETURN(blueprint, Blueprint::Parse(frames[0], workshop.algorithms));
    RETURN_IF_ERROR(blueprint.FindGame(workshop.envs));
    blueprint.memory = std::make_shared<Claim>(workshop.quotas.memory);
    return checkpoints.Load(folder.path, begin,
                            [&](absl::string_view bytes) { return LoadFromBytes(bytes, *state); });
  };
  if (const absl::Status status = read(); !status.ok()) {
    return Annotate(status, absl::StrCat("cannot load the agent ", Quote(name)));
  }
  std::shared_ptr<Agent> agent(new Agent(name, std::move(blueprint), std::move(state), workshop));
  agent->folder_ = std::move(folder);
  agent->checkpoints_ = std::move(checkpoints);
  return agent;
}

std::unique_lock<std::mutex> Agent::Queue() {
  const std::lock_guard next(turnstile_);
  return std::unique_lock(state_mutex_);
}

Agent::Turn Agent::Lock() { return {*this, Queue()}; }

std::optional<Agent::Turn> Agent::TryLock() {
  const std::unique_lock next(turnstile_, std::try_to_lock);
  if (!next) return std::nullopt;
  std::unique_lock lock(state_mutex_, std::try_to_lock);
  if (!lock) return std::nullopt;
  return Turn(*this, std::move(lock));
}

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
  if (games() != nullptr) traffic_.CountGames(episodes_, Clock::now());
  if (Clock::now() - summarized_ > kSummaryLife) Summarize();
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
  info.set_updates(report.updates);
  info.set_parameters(report.parameters);
  info.set_policy_version(inbox.policy_version());
  info.set_lanes(inbox.lanes_held_by(Inbox::Holder::kStream) +
                 inbox.lanes_held_by(Inbox::Holder::kWriter));
  if (const std::optional<double> mean = inbox.episode_return()) info.set_episode_return(*mean);
  for (const auto& [key, value] : report.statistics) (*info.mutable_statistics())[key] = value;
  for (const auto& [key, value] : inbox.measurements()) (*info.mutable_statistics())[key] = value;
  if (games() != nullptr) {
    Measurements arrivals;
    state_->ledger.Report(arrivals);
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

absl::StatusOr<std::vector<HistoryPoint>> Agent::History() {
  const absl::MutexLock folder_lock(&folder_mutex_);
  std::vector<HistoryPoint> points;
  if (folder_) {
    ASSIGN_OR_RETURN(points, ReadHistory(folder_->path));
  }
  const std::unique_lock lock = Queue();
  for (const HistoryPoint& point : state_->inbox.history()) {
    while (!points.empty() && points.back().transitions > point.transitions) points.pop_back();
    if (points.empty() || points.back().transitions < point.transitions) points.push_back(point);
    for (const auto& [key, value] : point.values) points.back().values[key] = value;
  }
  return points;
}

absl::Status Agent::UseFolder(absl::FunctionRef<absl::Status(const std::filesystem::path&)> use) {
  const absl::MutexLock folder_lock(&folder_mutex_);
  if (!folder_)
    return absl::NotFoundError(absl::StrCat("the agent ", Quote(name_), " was deleted"));
  return use(folder_->path);
}

void Agent::ExpireLanes() {
  const std::unique_lock idle(state_mutex_, std::try_to_lock);
  if (!idle) return;
  const auto stop = [this] { return closing(); };
  const bool released = state_->waiting.Expire(state_->writers, state_->inbox, stop);
  if (state_->writers.Expire(state_->inbox) || released) unsaved_ = true;
  Publish();
}

Checkpoint Agent::Capture() {
  return checkpoints_.Capture(Summarize().SerializeAsString(), SaveToBytes(*state_),
                              state_->inbox.learner().log());
}

absl::Status Agent::Save() {
  const absl::MutexLock folder_lock(&folder_mutex_);
  if (!folder_) return absl::OkStatus();
  std::unique_lock lock = Queue();
  if (!unsaved_.exchange(false)) return absl::OkStatus();
  const absl::Status status = GuardMemory([&] {
    const Checkpoint checkpoint = Capture();
    const std::vector<HistoryPoint> points = state_->inbox.history();
    lock.unlock();
    RETURN_IF_ERROR(checkpoints_.Write(folder_->path, checkpoint));
    RETURN_IF_ERROR(AppendHistory(folder_->path, points));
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
  if (!folder_) return absl::OkStatus();
  RETURN_IF_ERROR(workshop_.store.Delete(*folder_));
  folder_.reset();
  BeginClosing();
  Lock()->inbox.Stop(absl::NotFoundError("it was deleted"));
  return absl::OkStatus();
}

}  // namespace rlserve
