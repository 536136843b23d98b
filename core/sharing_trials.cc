#include "core/sharing_trials.h"

#include <algorithm>
#include <utility>

namespace rlserve {
namespace {

constexpr std::chrono::milliseconds kWindow(4);
// In a longer pause the caller was busy with something else, or idle.
constexpr std::chrono::microseconds kLongestPause(100);
// Slower jobs always pay for sharing, and a window holds too few of them to compare.
constexpr double kLeastJobsPerSecond = 10'000;
constexpr double kLeastGain = 1.03;
constexpr int kLongestWait = 128;

}  // namespace

bool SharingTrials::Begin(Clock::time_point now) {
  // What follows a long pause may be other work altogether.
  if (now - last_ > kWindow) *this = {};
  spent_ += std::min<Clock::duration>(now - std::exchange(last_, now), kLongestPause);
  return sharing_;
}

void SharingTrials::End(Clock::time_point now) {
  spent_ += now - std::exchange(last_, now);
  ++jobs_;
  if (spent_ < kWindow) return;
  const std::chrono::duration<double> seconds = std::exchange(spent_, {});
  Judge(std::exchange(jobs_, 0) / seconds.count());
}

void SharingTrials::Judge(double jobs_per_second) {
  if (std::exchange(on_trial_, false)) {
    const bool won = jobs_per_second > kLeastGain * rate_to_beat_;
    if (!won) sharing_ = !sharing_;
    wait_ = won ? kShortestWait : std::min(4 * wait_, kLongestWait);
    waited_ = 0;
  } else if (jobs_per_second < kLeastJobsPerSecond) {
    sharing_ = true;
  } else if (++waited_ >= wait_) {
    rate_to_beat_ = jobs_per_second;
    sharing_ = !sharing_;
    on_trial_ = true;
  }
}

}  // namespace rlserve
