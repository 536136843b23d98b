#include "server/hosting/agent/watchdog.h"

#include <cmath>
#include <vector>

#include "core/archive.h"
#include "core/status.h"

namespace rlserve {
namespace {

constexpr int kProbes = 9;
constexpr int kCheckInterval = 250;
// Multiples of the largest possible value. Sound learners overestimate, and some add a bonus for
// entropy; stopping one by mistake would cost far more than stopping a lost one late.
constexpr double kGood = 10;
constexpr double kLost = 1e6;

}  // namespace

void Watchdog::Observe(const Learner& learner, const Transitions& rows) {
  if (copy_ == nullptr) {
    for (int probe = 0; probe < kProbes; ++probe) {
      probes_.Append(rows.observations, probe % rows.rows());
    }
    // The values that it was given to start with are possible too.
    possible_value_ = TypicalValue(learner.policy());
    Copy(learner);
  }
  if (steps_ + rows.rows() >= next_check_) {
    probes_.CopyRow(static_cast<int>(checks_ % kProbes), rows.observations, 0);
  }
  for (const double reward : rows.rewards) {
    possible_value_ = std::max(possible_value_, std::abs(reward) * horizon_);
  }
}

absl::Status Watchdog::Check(const Learner& learner, int steps) {
  steps_ += steps;
  if (steps_ < next_check_) return absl::OkStatus();
  next_check_ = steps_ + kCheckInterval;
  ++checks_;
  const double value = TypicalValue(learner.policy());
  if (value <= kGood * possible_value_ && steps_ >= copy_steps_ + copy_steps_ / 16) Copy(learner);
  if (value <= kLost * std::max(possible_value_, 1.0)) return absl::OkStatus();
  return NotNow("it diverged by step ", steps_, ": its values reached ", value,
                ", far more than its rewards can add up to; lower learning_rate");
}

void Watchdog::Engage(const Learner& learner) {
  engaged_ = copy_ != nullptr && TypicalValue(learner.policy()) > copy_limit_;
}

void Watchdog::Copy(const Learner& learner) {
  copy_ = learner.Freeze();
  copy_steps_ = steps_;
  copy_limit_ = kGood * possible_value_;
}

double Watchdog::TypicalValue(const Policy& policy) const {
  const Estimates estimates = policy.Estimate({probes_, Masks(), /*greedy=*/true});
  std::vector<double> largest(kProbes);
  for (const std::vector<double>* values : {&estimates.action_values, &estimates.state_values}) {
    for (size_t i = 0; i < values->size(); ++i) {
      double& size = largest[i * kProbes / values->size()];
      size = std::isnan((*values)[i]) ? HUGE_VAL : std::max(size, std::abs((*values)[i]));
    }
  }
  std::ranges::sort(largest);
  return largest[kProbes / 2];
}

void Watchdog::Serialize(Archive& archive, const Learner& learner) {
  bool has_copy = copy_ != nullptr;
  archive(possible_value_, steps_, checks_, next_check_, probes_, has_copy, copy_steps_,
          copy_limit_, engaged_);
  archive.Require(steps_ >= 0 && steps_ < int64_t{1} << 60 && copy_steps_ >= 0 &&
                      copy_steps_ <= steps_ && checks_ >= 0 &&
                      (!has_copy || probes_.rows() == kProbes),
                  "the watch for divergence");
  if (!has_copy) return;
  if (archive.reading()) copy_ = learner.Freeze();
  archive(*copy_);
}

}  // namespace rlserve
