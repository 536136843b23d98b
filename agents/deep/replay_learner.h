// What every deep learner with a replay memory does alike.
#pragma once

#include <cstdint>
#include <span>

#include "agents/learner.h"
#include "agents/nn/encoder.h"
#include "agents/nn/optimizer.h"
#include "agents/replay/replay.h"
#include "agents/replay/step_windows.h"
#include "core/allowance.h"
#include "rlserve/v1/dqn_settings.pb.h"

namespace rlserve {

// Keeps each row, counts steps, and says when a round of updates is due.
class ReplayLearner : public Learner {
 public:
  absl::Status Learn(const Transitions& transitions) final;
  absl::Status Remember(const Transitions& transitions) final;
  absl::Status Rehearse(int steps) final;
  absl::Status CutLane(int lane) final;
  RecordLog* log() final { return &replay_; }
  // A subclass adds its own state.
  void Serialize(Archive& archive) override;

 protected:
  template <class Settings>
  ReplayLearner(const Settings& settings, const Spaces& spaces, ObservationEncoder encoder,
                Replay replay)
      : warmup_steps_(settings.warmup_steps()),
        update_interval_(settings.update_interval()),
        max_lag_(settings.max_lag()),
        encoder_(std::move(encoder)),
        windows_(spaces, settings.n_step(), settings.discount()),
        replay_(std::move(replay)) {}

  // Called for each row once it is kept.
  virtual void Notice(const Transitions& /*transitions*/, int /*row*/) {}
  // Called for each step once it is counted. Returns false if learning has diverged.
  virtual bool TakeStep(bool round_due) = 0;
  // Brings the policy up to date after any number of steps, even if the last of them failed.
  virtual void Publish() = 0;

  // A version of the weights is a round of updates.
  WorkerTraits worker_traits() const;

  // The clock of every schedule. Rehearsing advances it, and remembering does not.
  int64_t steps() const { return steps_; }
  // It has seen every row. The networks take a copy at each round.
  const ObservationEncoder& encoder() const { return encoder_; }
  Replay& replay() { return replay_; }
  const Replay& replay() const { return replay_; }

 private:
  void Keep(const Transitions& transitions, int row);
  // Each step first keeps its row, if there are `transitions`.
  absl::Status TakeSteps(int count, const Transitions* transitions);

  const int64_t warmup_steps_;
  const int update_interval_;
  const int max_lag_;  // 0 if it is not set.
  int64_t steps_ = 0;
  int64_t remembered_ = 0;
  ObservationEncoder encoder_;
  StepWindows windows_;
  Replay replay_;
};

int32_t DefaultReplayCapacity(const Spaces& spaces);

// One whose memory is reserved.
absl::StatusOr<Replay> MakeReplay(const Spaces& spaces, int32_t capacity, Allowance allowance);

// Reserves the memory for the passes of one update.
absl::Status CheckBatchSize(int batch_size, int64_t floats_per_row, Allowance allowance);

Optimizer::Options OptimizerOptions(v1::DqnSettings::Optimizer kind, double max_gradient_norm,
                                    Team* team);

// Weights this long have left any useful range. They may take a while to overflow, and the values
// of a distribution never do.
bool HaveDiverged(std::span<const float> weights);

}  // namespace rlserve
