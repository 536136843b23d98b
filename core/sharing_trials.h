// Finding out whether short jobs are done sooner with helpers or without.
#pragma once

#include <chrono>

namespace rlserve {

// Between cores that share no cache, moving a small network's weights takes longer than the work
// that it saves, and a virtual machine's cores may be moved at any time. So while jobs are short,
// this now and then tries the other way for a moment, and keeps the one that gets more of them
// done. The time between jobs counts too, since that is where the caller fetches the results.
class SharingTrials {
 public:
  using Clock = std::chrono::steady_clock;

  // Returns whether to share the job that begins now.
  bool Begin(Clock::time_point now);
  void End(Clock::time_point now);

 private:
  static constexpr int kShortestWait = 2;

  void Judge(double jobs_per_second);

  Clock::time_point last_;
  // Of the present window.
  Clock::duration spent_{};
  int jobs_ = 0;

  bool sharing_ = true;
  bool on_trial_ = false;
  double rate_to_beat_ = 0;
  // The windows between trials, and those since the last.
  int wait_ = kShortestWait;
  int waited_ = 0;
};

}  // namespace rlserve
