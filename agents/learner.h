// What an algorithm implements.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "agents/transitions.h"
#include "core/policy.h"

namespace rlserve {

class GameLearner;

// A sequence of records that never change once appended, of which the newest are kept: a replay
// memory. It is saved apart from its learner, so that a checkpoint writes only what is new.
class RecordLog {
 public:
  virtual ~RecordLog() = default;

  // The records held are numbered [begin(), end()), counting from the first ever appended.
  virtual int64_t begin() const = 0;
  virtual int64_t end() const = 0;
  // The memory that they take, if it can outgrow what was reserved.
  virtual int64_t allocated_bytes() const { return 0; }

  // Writes or reads the records [from, to). A new learner reads ranges in order and without gaps,
  // before its own Serialize. They may begin earlier than what it has room for.
  virtual void SerializeRecords(int64_t from, int64_t to, Archive& archive) = 0;
};

// Of a learner that can use the steps of older policies, so that workers may act for it.
struct WorkerTraits {
  // By how many of Learner::weights_version a worker's weights may trail its own.
  int64_t max_lag = 1;
  // The fewest rows that it takes from one version to the next.
  int64_t steps_per_version = 1;
};

// What hosting must know about a learner. It never changes.
struct LearnerTraits {
  // The environments that a hosted run steps together, unless told otherwise.
  int num_envs = 1;
  // The steps that a hosted run takes at most, unless told otherwise.
  int64_t default_steps = 1'000'000;
  // Its greedy policy can get worse as it learns, so a hosted run keeps the best that it validated.
  bool keep_best = false;
  // It evaluates a given policy instead of improving one. Its greedy policy is that one.
  bool predicts = false;
  // Its values are those of its exploring policy, not of the optimal or the given one.
  bool on_policy_values = false;
  // Its values are relative to the average reward, so no discounted ones compare with them.
  bool differential_values = false;
  // It wants hosted episodes to start anywhere.
  bool exploring_starts = false;
  // It can learn from the actions of any policy, so it takes logged transitions.
  bool off_policy = false;
  // What it learns is a distribution over actions, and not a best one with noise around it. In a
  // game with hidden information, its exploring policy is the one that takes a seat and is graded.
  bool mixed_policy = false;
  std::optional<WorkerTraits> workers = {};
};

struct LearnerReport {
  int64_t updates = 0;
  int64_t parameters = 0;
  // Each becomes the gauge rlserve_agent_NAME: `loss`, `epsilon`, `replay_size` and so on.
  std::vector<std::pair<std::string, double>> statistics;
  // The memory that it holds for its lanes. Their number is not known when it reserves the rest.
  int64_t lane_bytes = 0;
};

// One thread at a time calls a learner; only its policy is shared. It is deterministic: its state
// depends on its settings and on the sequence of rows, however they were split into batches.
class Learner {
 public:
  virtual ~Learner() = default;

  virtual LearnerTraits traits() const = 0;

  // INVALID_ARGUMENT, naming the field, if it cannot learn from these. It reads nothing that
  // learning changes, so any thread may call it.
  virtual absl::Status Check(const Transitions& /*transitions*/) const { return absl::OkStatus(); }

  // Makes every update that the rows call for. An error means that the learner has diverged: it
  // will get no more rows, and its policy must still give legal actions and finite numbers.
  virtual absl::Status Learn(const Transitions& transitions) = 0;

  // For a learner with replay: keeps the rows as Learn does, but leaves the updates to Rehearse.
  virtual absl::Status Remember(const Transitions& transitions) { return Learn(transitions); }

  // For a learner with replay that holds rows: makes the updates that this many new rows would call
  // for, from those that it has. Its errors are those of Learn.
  virtual absl::Status Rehearse(int /*steps*/) {
    return absl::FailedPreconditionError("only an agent with replay can train with no simulator");
  }

  // The lane's episode, if one is under way, ends as if its last transition had been truncated.
  virtual absl::Status CutLane(int lane) = 0;

  // Follows the learner: after each Learn it is up to date.
  virtual const Policy& policy() const = 0;

  // A copy of the policy that no longer changes and may outlive the learner. Its Serialize can read
  // what any frozen policy of the same spaces and settings wrote.
  virtual std::unique_ptr<Policy> Freeze() const = 0;

  // For a learner that workers act for: how many times learning has changed its weights.
  virtual int64_t weights_version() const { return 0; }

  // Overwrites what is not empty in `values`, whose numbers are finite, or refuses and changes
  // nothing. The learner checks their lengths.
  virtual absl::Status SetValues(const Batch& /*observations*/, const Estimates& /*values*/) {
    return absl::FailedPreconditionError("only a tabular agent's values can be set");
  }

  virtual LearnerReport Report() const = 0;

  // All its state but the records of `log()`: weights, optimiser, counters, generators and lanes.
  // It is read into a new learner of the same spaces and settings.
  virtual void Serialize(Archive& archive) = 0;
  virtual RecordLog* log() { return nullptr; }

  // Set if it learns from whole games instead of transitions. Any thread may ask.
  virtual GameLearner* games() { return nullptr; }
};

}  // namespace rlserve
