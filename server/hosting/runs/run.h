// A hosted training run.
#pragma once

#include <atomic>
#include <chrono>
#include <memory>
#include <optional>
#include <thread>

#include "absl/synchronization/mutex.h"
#include "rlserve/v1/training_service.pb.h"
#include "server/hosting/agent/agent.h"
#include "server/hosting/runs/evaluation.h"

namespace rlserve {

class Crew;
class Examiner;
class Rater;

struct RunOptions {
  // With neither, it ends at the pass mark or at the learner's default budget.
  std::optional<int64_t> steps;
  std::optional<double> seconds;
  int eval_episodes = 100;
  // 0 leaves it to the learner.
  int num_envs = 0;
  // What workers are told to step.
  v1::EnvConfig env;
  bool workers_only = false;
  // What is stored, so that another server can go on with the run; unless it is this one that does.
  RunPlan plan;
  bool resumed = false;
};

// Trains an agent on a thread of its own, then picks the policy to serve, saves the agent and
// evaluates it. If the agent closes first, its plan stays. Thread-safe. Destroying it stops it.
class Run {
 public:
  // With no `env`, it trains on the agent's logged data, and neither validates nor evaluates.
  static absl::StatusOr<std::shared_ptr<Run>> Start(std::shared_ptr<Agent> agent,
                                                    std::shared_ptr<const Env> env,
                                                    RunOptions options, const Workshop& workshop);
  ~Run();

  void RequestStop() { stopping_ = true; }
  // Returns whether it is over, which means that the agent has been saved.
  bool Wait(absl::Duration timeout) const;
  v1::Run Status() const;
  // Whether it ended because the server is shutting down, and is left for the next to resume.
  bool suspended() const { return suspended_; }
  // Whether it still wants experience.
  bool training() const;
  // Null unless workers may act for it.
  Crew* crew() const { return crew_.get(); }

 private:
  using Clock = std::chrono::steady_clock;

  Run(std::shared_ptr<Agent> agent, std::shared_ptr<const Env> env, const RunOptions& options,
      const AgentState& state, const Workshop& workshop);

  void Main();
  absl::Status Train();
  absl::Status TrainOnGames();
  // Learns for one turn at the agent. Returns whether a validation is due.
  absl::StatusOr<bool> TakeTurn();
  // The same while workers act: it waits a moment for them to bring something.
  absl::StatusOr<bool> FollowWorkers();
  bool ValidationIsDue(const AgentState& state) const;
  // Validates the latest policy, and keeps it if it is the best. Returns whether it passes.
  absl::StatusOr<bool> ValidateLatest();
  absl::Status ChoosePolicy();
  // The episodes depend on `transitions`, so each run of an agent gets fresh ones.
  absl::Status Evaluate(int64_t transitions);
  void Grade();

  bool stopped() const { return stopping_ || agent_->closing(); }
  bool out_of_time() const { return options_.seconds && Elapsed() >= *options_.seconds; }
  double Elapsed() const { return std::chrono::duration<double>(Clock::now() - started_).count(); }

  const std::shared_ptr<Agent> agent_;
  const std::shared_ptr<const Env> env_;
  const RunOptions options_;
  const LearnerTraits traits_;
  const int64_t max_steps_;
  // Set if it stops there.
  const std::optional<double> pass_mark_;
  const Clock::time_point started_;
  Team& team_;
  Counters& counters_;
  EnvCounters* const env_counters_;
  std::atomic<bool> stopping_ = false;
  std::atomic<bool> suspended_ = false;
  // With a crew, it is written only under the agent's lock.
  std::atomic<int64_t> steps_;
  std::shared_ptr<Crew> crew_;

  // Only the run's thread uses these.
  std::unique_ptr<Examiner> examiner_;
  double next_grade_;
  std::unique_ptr<Rater> rater_;

  mutable absl::Mutex mutex_;
  v1::Run status_ ABSL_GUARDED_BY(mutex_);
  std::jthread thread_;
};

v1::Evaluation ToProto(const Returns& returns);

}  // namespace rlserve
