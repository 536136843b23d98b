#include "agents/deep/replay_learner.h"

#include <algorithm>

#include "core/archive.h"
#include "core/status.h"

namespace rlserve {

absl::Status ReplayLearner::Learn(const Transitions& transitions) {
  return TakeSteps(transitions.rows(), &transitions);
}

absl::Status ReplayLearner::Remember(const Transitions& transitions) {
  for (int row = 0; row < transitions.rows(); ++row) Keep(transitions, row);
  remembered_ += transitions.rows();
  return absl::OkStatus();
}

absl::Status ReplayLearner::Rehearse(int steps) { return TakeSteps(steps, nullptr); }

absl::Status ReplayLearner::CutLane(int lane) {
  windows_.Cut(lane, replay_);
  return absl::OkStatus();
}

WorkerTraits ReplayLearner::worker_traits() const {
  // Most of a replay is far older, but exploration must still follow what has been learned.
  constexpr int kLagSteps = 4000;
  constexpr int kLeastLag = 8;
  return {.max_lag = max_lag_ > 0 ? max_lag_ : std::max(kLagSteps / update_interval_, kLeastLag),
          .steps_per_version = update_interval_};
}

void ReplayLearner::Keep(const Transitions& transitions, int row) {
  encoder_.Tally(transitions.observations, row);
  windows_.Add(transitions, row, replay_);
  Notice(transitions, row);
}

absl::Status ReplayLearner::TakeSteps(int count, const Transitions* transitions) {
  bool sound = true;
  for (int step = 0; sound && step < count; ++step) {
    if (transitions != nullptr) Keep(*transitions, step);
    ++steps_;
    sound = TakeStep(steps_ + remembered_ > warmup_steps_ && steps_ % update_interval_ == 0 &&
                     replay_.size() > 0);
  }
  Publish();
  if (sound) return absl::OkStatus();
  return NotNow("learning diverged at step ", steps_,
                ": the values overflowed; lower learning_rate, or check the rewards");
}

void ReplayLearner::Serialize(Archive& archive) {
  archive(steps_, remembered_, encoder_, windows_);
  archive.Require(steps_ >= 0 && remembered_ >= 0, "the count of steps");
}

int32_t DefaultReplayCapacity(const Spaces& spaces) {
  constexpr int64_t kBytes = int64_t{1} << 30;
  return static_cast<int32_t>(
      std::clamp<int64_t>(kBytes / Replay::RecordBytes(spaces), 1, 1'000'000));
}

absl::StatusOr<Replay> MakeReplay(const Spaces& spaces, int32_t capacity, Allowance allowance) {
  // A leaf of the tree of priorities and its share of the rest, whether or not there is one.
  constexpr double kBytesPerPriority = 24;
  // Without frames its size is known, and the budget is the only limit.
  const int64_t most = ImagesOf(spaces.observation).empty() ? INT64_MAX : Replay::kMaxBytes;
  ASSIGN_OR_RETURN(Replay replay, Replay::Make(spaces, capacity, most));
  RETURN_IF_ERROR(
      allowance.Reserve(static_cast<double>(replay.ExpectedBytes()) + kBytesPerPriority * capacity,
                        absl::StrCat("a replay_capacity of ", capacity)));
  return replay;
}

absl::Status CheckBatchSize(int batch_size, int64_t floats_per_row, Allowance allowance) {
  constexpr int64_t kMaxFloats = 1 << 26;
  // The present and the next observations each have a pass.
  constexpr double kBytesPerFloat = 2 * sizeof(float);
  if (batch_size <= kMaxFloats / floats_per_row) {
    return allowance.Reserve(kBytesPerFloat * static_cast<double>(batch_size * floats_per_row),
                             absl::StrCat("a batch_size of ", batch_size));
  }
  return TooLarge("batch_size is ", batch_size, ", but a network this wide takes at most ",
                  kMaxFloats / floats_per_row);
}

Optimizer::Options OptimizerOptions(v1::DqnSettings::Optimizer kind, double max_gradient_norm,
                                    Team* team) {
  Optimizer::Options options = {.max_gradient_norm = max_gradient_norm, .team = team};
  if (kind == v1::DqnSettings::OPTIMIZER_SGD) {
    options.kind = Optimizer::Kind::kSgd;
  } else if (kind == v1::DqnSettings::OPTIMIZER_RMSPROP) {
    options.kind = Optimizer::Kind::kRmsProp;
    options.square_decay = 0.99;
  }
  return options;
}

bool HaveDiverged(std::span<const float> weights) { return !(Dot(weights, weights) < 1e12F); }

}  // namespace rlserve
