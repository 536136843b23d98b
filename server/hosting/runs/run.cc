#include "server/hosting/runs/run.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "agents/search/search_learner.h"
#include "core/wire.h"
#include "server/hosting/experience/staged_log.h"
#include "server/hosting/games/rater.h"
#include "server/hosting/games/self_play.h"
#include "server/hosting/guard.h"
#include "server/hosting/runs/examiner.h"
#include "server/hosting/workers/crew.h"
#include "server/log.h"

namespace rlserve {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

// A turn at the agent lasts about this long, so that clients and saves get theirs.
constexpr auto kTurn = std::chrono::milliseconds(1);
// The clock is read once in this many transitions, since that costs more than a tabular update.
constexpr int64_t kClockStride = 64;

// The first grade comes after this many seconds, and together they take this share of a run.
constexpr double kFirstGrade = 0.05;
constexpr double kGradingShare = 0.01;

int64_t MaxSteps(const RunOptions& options, const LearnerTraits& traits) {
  return options.steps.value_or(options.seconds ? INT64_MAX : traits.default_steps);
}

std::optional<double> PassMark(const Env* env, const LearnerTraits& traits) {
  return env == nullptr || traits.predicts ? std::nullopt : env->spec().pass_mark;
}

}  // namespace

absl::StatusOr<std::shared_ptr<Run>> Run::Start(std::shared_ptr<Agent> agent,
                                                std::shared_ptr<const Env> env, RunOptions options,
                                                const Workshop& workshop) {
  const Agent::Turn state = agent->Lock();
  RETURN_IF_ERROR(state->inbox.failure());
  if (options.workers_only && (env == nullptr || !agent->traits().workers)) {
    return Invalid(
        "workers_only takes a run on an environment, by a network that learns from the steps of "
        "older policies, such as impala, dqn or sac");
  }
  if (env == nullptr) {
    const int64_t rows = state->logged.rows();
    if (rows == 0) {
      return NotNow("the agent ", Quote(agent->name()),
                    " has no logged data; upload some, or name an environment");
    }
    // By default, no row goes unused.
    if (!options.steps && !options.seconds)
      options.steps = std::max(agent->traits().default_steps, rows);
    options.eval_episodes = 0;
  } else if (agent->games() != nullptr) {
    if (options.num_envs != 0) {
      return Invalid("num_envs does not apply to self-play; see the setting games_per_round");
    }
    // Beating the environment's opponent is no reason to stop.
    if (!options.steps && !options.seconds) options.steps = agent->traits().default_steps;
  } else {
    ASSIGN_OR_RETURN(
        const bool is_new,
        state->rollout.Attach(*env, {.size = options.num_envs, .team = &workshop.team},
                              agent->blueprint().seed(), workshop.quotas.memory, state->inbox));
    if (is_new) {
      state->selection = {};
      state->selection.ScheduleAfter(state->inbox.transitions());
    }
  }
  if (!options.resumed) RETURN_IF_ERROR(options.plan.Write(agent->folder()));
  options.plan.request.clear();
  if (state->run.id != options.plan.id) state->run = {options.plan.id};
  return std::shared_ptr<Run>(new Run(agent, std::move(env), options, *state, workshop));
}

Run::Run(std::shared_ptr<Agent> agent, std::shared_ptr<const Env> env, const RunOptions& options,
         const AgentState& state, const Workshop& workshop)
    : agent_(std::move(agent)),
      env_(std::move(env)),
      options_(options),
      traits_(agent_->traits()),
      max_steps_(MaxSteps(options, traits_)),
      pass_mark_(options.steps || options.seconds ? std::nullopt : PassMark(env_.get(), traits_)),
      started_(Clock::now() - std::chrono::duration_cast<Clock::duration>(
                                  std::chrono::duration<double>(state.run.seconds))),
      team_(workshop.team),
      counters_(workshop.counters),
      env_counters_(env_ ? &counters_.envs[env_->spec().id] : nullptr),
      steps_(state.run.steps),
      next_grade_(kFirstGrade) {
  if (env_) status_.set_env_id(env_->spec().id);
  status_.set_state(v1::RUN_STATE_TRAINING);
  status_.set_max_steps(max_steps_ == INT64_MAX ? 0 : max_steps_);
  status_.set_max_seconds(options.seconds.value_or(0));
  if (const auto mark = PassMark(env_.get(), traits_)) status_.set_pass_mark(*mark);
  if (env_ && traits_.workers) {
    crew_ = std::make_shared<Crew>(*agent_,
                                   Crew::Options{options.plan.id, options.env, state.rollout.size(),
                                                 max_steps_, workshop.quotas.limits.request_bytes},
                                   steps_);
  }
  thread_ = std::jthread([this] { Main(); });
}

Run::~Run() { RequestStop(); }

bool Run::Wait(absl::Duration timeout) const {
  const auto over = [this] { return status_.state() >= v1::RUN_STATE_FINISHED; };
  const absl::MutexLock lock(&mutex_);
  return mutex_.AwaitWithTimeout(absl::Condition(&over), timeout);
}

bool Run::training() const {
  const absl::MutexLock lock(&mutex_);
  return status_.state() == v1::RUN_STATE_TRAINING;
}

v1::Run Run::Status() const {
  absl::ReleasableMutexLock lock(&mutex_);
  v1::Run status = status_;
  lock.Release();
  status.set_steps(steps_);
  if (!status.has_agent()) *status.mutable_agent() = agent_->Summary();
  if (status.state() == v1::RUN_STATE_TRAINING) status.set_seconds(Elapsed());
  return status;
}

void Run::Main() {
  std::optional<Contribution> running(counters_.runs);
  absl::Status outcome = GuardMemory([&] {
    if (env_ == nullptr) {
      RETURN_IF_ERROR(IntroduceLoggedRows(*agent_, [&] { return stopped(); }));
    } else {
      examiner_ = Examiner::For(*agent_, *env_);
      if (examiner_) {
        next_grade_ = std::max(kFirstGrade, examiner_->expected_seconds() / kGradingShare);
      }
    }
    return agent_->games() != nullptr ? TrainOnGames() : Train();
  });
  {
    const absl::MutexLock lock(&mutex_);
    status_.set_seconds(Elapsed());
    status_.set_state(v1::RUN_STATE_EVALUATING);
  }
  outcome.Update(GuardMemory([&] {
    if (crew_) crew_->Close();
    RETURN_IF_ERROR(ChoosePolicy());
    if (!stopped()) Grade();
    if (rater_ && outcome.ok() && !stopped())
      rater_->RateLast(Elapsed(), [&] { return stopped(); });
    return absl::OkStatus();
  }));
  const int64_t transitions = agent_->Lock()->inbox.transitions();
  const absl::Status saved = agent_->Save();
  if (outcome.ok()) outcome = GuardMemory([&] { return Evaluate(transitions); });
  suspended_ = absl::IsCancelled(outcome) && !stopping_ && RunPlan::IsIn(agent_->folder());
  if (!saved.ok()) outcome = saved;
  if (!suspended_) outcome.Update(RunPlan::Remove(agent_->folder()));
  examiner_.reset();
  rater_.reset();
  running.reset();

  const bool failed = !outcome.ok() && !absl::IsCancelled(outcome);
  LogInfo(absl::StrCat("the run of ", agent_->name(), " is over after ", steps_.load(), " steps",
                       outcome.ok() ? "" : ": ", outcome.message()));
  const absl::MutexLock lock(&mutex_);
  *status_.mutable_agent() = agent_->Summary();
  if (failed) *status_.mutable_error() = StatusToProto(outcome);
  status_.set_state(outcome.ok() ? v1::RUN_STATE_FINISHED
                    : failed     ? v1::RUN_STATE_FAILED
                                 : v1::RUN_STATE_STOPPED);
}

absl::Status Run::Train() {
  bool due = false;
  if (options_.resumed) {
    // It may have been interrupted while it validated, or after it had passed.
    const Agent::Turn state = agent_->Lock();
    if (state->run.passed) return absl::OkStatus();
    due = steps_ > 0 && ValidationIsDue(*state);
  }
  for (;;) {
    if (due) {
      ASSIGN_OR_RETURN(const bool passes, ValidateLatest());
      if (passes) return absl::OkStatus();
    }
    if (steps_ >= max_steps_ || out_of_time()) return absl::OkStatus();
    if (stopped()) return absl::CancelledError("it was stopped");
    if (Elapsed() >= next_grade_) Grade();
    RETURN_IF_ERROR(agent_->CheckRoom());
    if (crew_) crew_->Tend();
    const bool workers_act = crew_ && (options_.workers_only || crew_->Attended());
    ASSIGN_OR_RETURN(due, workers_act ? FollowWorkers() : TakeTurn());
  }
}

bool Run::ValidationIsDue(const AgentState& state) const {
  return env_ && (traits_.keep_best || pass_mark_) &&
         state.inbox.transitions() >= state.selection.next_validation &&
         (state.rollout.between_steps() || options_.workers_only || (crew_ && crew_->Attended()));
}

absl::StatusOr<bool> Run::FollowWorkers() {
  crew_->AwaitParcel();
  const Agent::Turn state = agent_->Lock();
  RETURN_IF_ERROR(state->inbox.failure());
  state->run.seconds = Elapsed();
  return ValidationIsDue(*state);
}

absl::Status Run::TrainOnGames() {
  SelfPlay self_play(*agent_, team_);
  // A league rates its versions itself.
  if (const SearchLearner* const searcher = AsSearcher(agent_->games())) {
    rater_ = std::make_unique<Rater>(*agent_, *searcher);
  }
  const auto stop = [&] { return stopped() || out_of_time(); };
  while (steps_ < max_steps_ && !out_of_time()) {
    if (stopped()) return absl::CancelledError("it was stopped");
    ASSIGN_OR_RETURN(
        const SelfPlay::Progress progress,
        self_play.Advance(
            max_steps_ - steps_, [&] { return stopped(); }, [&] { return out_of_time(); }));
    steps_ += progress.steps;
    if (progress.steps > 0) agent_->Lock()->run.seconds = Elapsed();
    env_counters_->steps += progress.moves;
    env_counters_->episodes += progress.games;
    if (rater_) rater_->RateIfDue(Elapsed(), stop);
    if (Elapsed() >= next_grade_) Grade();
  }
  return absl::OkStatus();
}

absl::StatusOr<bool> Run::TakeTurn() {
  const Agent::Turn state = agent_->Lock();
  Inbox& inbox = state->inbox;
  const int64_t first = inbox.steps();
  const int64_t first_episode = inbox.episodes();
  const int64_t limit = max_steps_ - steps_;
  const Clock::time_point end = Clock::now() + kTurn;
  absl::Status status;
  bool due = false;
  for (int64_t taken = 0, next_look = 1; status.ok() && !due && taken < limit;) {
    status = env_ ? state->rollout.Advance(limit - taken, inbox)
                  : state->logged.Advance(limit - taken, agent_->folder(), inbox);
    taken = inbox.steps() - first;
    due = ValidationIsDue(*state);
    if (taken < next_look) continue;
    if (Clock::now() >= end) break;
    next_look = taken + std::min(taken, kClockStride);
  }
  steps_ += inbox.steps() - first;
  state->run.steps = steps_;
  state->run.seconds = Elapsed();
  if (env_counters_ != nullptr) {
    env_counters_->steps += inbox.steps() - first;
    env_counters_->episodes += inbox.episodes() - first_episode;
  }
  RETURN_IF_ERROR(status);
  return due;
}

absl::StatusOr<bool> Run::ValidateLatest() {
  Hurdles hurdles{.pass_mark = pass_mark_};
  std::shared_ptr<Policy> candidate;
  int64_t transitions = 0;
  {
    const Agent::Turn state = agent_->Lock();
    candidate = state->inbox.learner().Freeze();
    transitions = state->inbox.transitions();
    if (traits_.keep_best)
      hurdles.best = state->selection.best ? state->selection.best_return : -kInfinity;
  }
  ASSIGN_OR_RETURN(const Verdict verdict, Validate(*candidate, *env_, agent_->blueprint().seed(),
                                                   hurdles, [&] { return stopped(); }));
  const Agent::Turn state = agent_->Lock();
  Selection& selection = state->selection;
  selection.ScheduleAfter(transitions);
  state->run.passed = verdict.passes;
  // Workers may have taken the learner on from a policy that passed.
  if (verdict.is_best || (verdict.passes && crew_ && state->inbox.transitions() != transitions)) {
    selection.best = std::move(candidate);
    selection.best_return = verdict.mean_return;
    selection.best_transitions = transitions;
  }
  state->inbox.Record({{"validation_return", verdict.mean_return}});
  const absl::MutexLock lock(&mutex_);
  status_.set_validation_return(selection.best ? selection.best_return : verdict.mean_return);
  return verdict.passes;
}

// The last policy competes with the best but never replaces it. That way, where a run happened to
// end has no effect on what a later one serves.
absl::Status Run::ChoosePolicy() {
  double best_return = 0;
  {
    const Agent::Turn state = agent_->Lock();
    state->inbox.Record();
    const Selection& selection = state->selection;
    if (!env_ || !selection.best || selection.best_transitions == state->inbox.transitions())
      return absl::OkStatus();
    best_return = selection.best_return;
  }
  // It wins a tie, having learned more.
  const Hurdles hurdles{std::nextafter(best_return, -kInfinity)};
  const absl::StatusOr<Verdict> verdict =
      Validate(*agent_->Freeze(false), *env_, agent_->blueprint().seed(), hurdles,
               [&] { return stopped(); });
  const Agent::Turn state = agent_->Lock();
  if ((!verdict.ok() || !verdict->is_best) && state->selection.best) state->ServeBest();
  // An interruption of this choice fell back on the best.
  if (verdict.ok() && verdict->is_best && state->serves_best()) state->inbox.AdvanceVersion();
  return verdict.status();
}

void Run::Grade() {
  if (examiner_ == nullptr) {
    next_grade_ = kInfinity;
    return;
  }
  const double start = Elapsed();
  const Measurements grade = examiner_->Grade(*agent_->Freeze(true), true);
  agent_->Lock()->inbox.Record(grade);
  const double cost = Elapsed() - start;
  const absl::MutexLock lock(&mutex_);
  *status_.mutable_grade() = {grade.begin(), grade.end()};
  status_.set_grading_seconds(status_.grading_seconds() + cost);
  // Grades also spread out as the run goes on, which keeps the history short.
  next_grade_ =
      std::max((status_.grading_seconds() + cost) / kGradingShare, 1.02 * Elapsed() + kFirstGrade);
}

absl::Status Run::Evaluate(int64_t transitions) {
  Returns returns;
  if (options_.eval_episodes > 0) {
    const Trial trial{options_.eval_episodes, agent_->blueprint().seed(), kEvaluationStream,
                      transitions};
    RETURN_IF_ERROR(Play(*agent_->Freeze(true), *env_, trial, [&] { return stopped(); }, returns));
  }
  const absl::MutexLock lock(&mutex_);
  std::optional<double> score;
  if (returns.episodes > 0) {
    *status_.mutable_evaluation() = ToProto(returns);
    score = returns.mean;
  }
  if (status_.grade().contains("exact_return")) score = status_.grade().at("exact_return");
  status_.set_solved(score && status_.has_pass_mark() && *score >= status_.pass_mark());
  return absl::OkStatus();
}

v1::Evaluation ToProto(const Returns& returns) {
  v1::Evaluation evaluation;
  evaluation.set_episodes(returns.episodes);
  evaluation.set_mean_return(returns.mean);
  evaluation.set_standard_error(returns.standard_error());
  evaluation.set_min_return(returns.min);
  evaluation.set_max_return(returns.max);
  evaluation.set_mean_length(static_cast<double>(returns.steps) / returns.episodes);
  evaluation.set_truncated_episodes(returns.truncated);
  return evaluation;
}

}  // namespace rlserve
