#include "server/hosting/fallback.h"

#include <cmath>

#include "core/archive.h"

namespace rlserve {
namespace {

constexpr int kProbes = 16;
// Sound learners overestimate, and some add a bonus for entropy.
constexpr double kMargin = 10;

}  // namespace

void Fallback::Watch(const Learner& learner, const Transitions* rows, int64_t steps) {
  if (steps >= next_copy_) {
    next_copy_ = steps + std::max<int64_t>(500, steps / 16);
    if (rows != nullptr) probes_.clear();
    for (int row = 0; rows != nullptr && row < std::min(rows->rows(), kProbes); ++row) {
      probes_.Append(rows->observations, row);
    }
    const double largest = LargestValue(learner.policy());
    // The values that it was given to start with are possible too.
    if (policy_ == nullptr) possible_value_ = largest;
    if (largest <= kMargin * possible_value_) {
      policy_ = learner.Freeze();
      steps_ = steps;
      limit_ = kMargin * possible_value_;
    }
  }
  if (rows == nullptr) return;
  for (const double reward : rows->rewards) {
    possible_value_ = std::max(possible_value_, std::abs(reward) * horizon_);
  }
}

void Fallback::Engage(const Learner& learner) {
  engaged_ = policy_ != nullptr && LargestValue(learner.policy()) > limit_;
}

double Fallback::LargestValue(const Policy& policy) const {
  if (probes_.empty()) return 0;
  const Estimates estimates = policy.Estimate({probes_, Masks(), /*greedy=*/true});
  double largest = 0;
  for (const std::vector<double>* values : {&estimates.action_values, &estimates.state_values}) {
    for (const double value : *values) {
      largest = std::isnan(value) ? HUGE_VAL : std::max(largest, std::abs(value));
    }
  }
  return largest;
}

void Fallback::Serialize(Archive& archive, const Learner& learner) {
  bool has_policy = policy_ != nullptr;
  archive(possible_value_, next_copy_, probes_, has_policy, steps_, limit_, engaged_);
  if (!has_policy) return;
  if (archive.reading()) policy_ = learner.Freeze();
  archive(*policy_);
}

}  // namespace rlserve
