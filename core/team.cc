#include "core/team.h"

#include <algorithm>
#include <chrono>
#include <utility>

namespace rlserve {
namespace {

using Clock = std::chrono::steady_clock;
using std::chrono::microseconds;
using std::chrono::milliseconds;

// Jobs come in bursts, a few microseconds apart, and waking a thread takes tens of them.
constexpr microseconds kStayAwake(100);
// A resting helper looks this often whether the team is stopping.
constexpr milliseconds kNap(2);

// Polls for a while. Returns whether `ready` came true.
template <class Ready>
bool Poll(Ready ready) {
  for (const Clock::time_point bedtime = Clock::now() + kStayAwake; !ready();) {
    if (Clock::now() >= bedtime) return false;
    std::this_thread::yield();
  }
  return true;
}

// Tells a helper when to step aside. One that shares its core is interrupted in the middle of
// shards, which holds the caller up for longer than the help saves.
class Crowding {
 public:
  // Call these around any sleep, which is not time lost to another thread.
  void Pause() { awake_ += Clock::now() - since_; }
  void Resume() { since_ = Clock::now(); }

  // How long to rest now. It doubles for as long as the core stays crowded.
  milliseconds Rest() {
    const Clock::duration awake = awake_ + (Clock::now() - since_);
    if (awake < kWindow) return {};
    const double before = std::exchange(ran_, ThreadSeconds());
    const bool crowded = std::chrono::duration<double>(ran_ - before) < awake * kLeastShare;
    rest_ = crowded ? std::clamp(2 * rest_, kNap, kLongestRest) : rest_ / 2;
    awake_ = {};
    Resume();
    return crowded ? rest_ : milliseconds();
  }

 private:
  // Longer than a turn that the kernel gives a thread.
  static constexpr milliseconds kWindow{8};
  static constexpr double kLeastShare = 0.75;
  static constexpr milliseconds kLongestRest{256};

  Clock::time_point since_ = Clock::now();
  Clock::duration awake_{};
  double ran_ = ThreadSeconds();
  milliseconds rest_{};
};

}  // namespace

Team::Team(int threads) {
  for (int i = 1; i < threads; ++i) helpers_.emplace_back([this] { Help(); });
}

Team::~Team() {
  stopping_ = true;
  ++jobs_;
  jobs_.notify_all();
}

void Team::Run(int shards, absl::FunctionRef<void(int)> work) {
  if (helpers_.empty() || busy_.exchange(true)) return RunShards(nullptr, shards, work);
  trials_.Begin(Clock::now()) ? Share(shards, work) : RunShards(nullptr, shards, work);
  trials_.End(Clock::now());
  busy_ = false;
}

void Team::Share(int shards, absl::FunctionRef<void(int)> work) {
  work_ = &work;
  shards_ = shards;
  unfinished_ = shards;
  unclaimed_ = shards;
  ++jobs_;
  jobs_.notify_all();
  Work();
  if (!Poll([this] { return unfinished_ == 0; })) {
    for (int left = unfinished_; left > 0; left = unfinished_) unfinished_.wait(left);
  }
}

void Team::Work() {
  for (int left = unclaimed_; left > 0; left = unclaimed_) {
    // A claim keeps the job open, so `work_` may be read only after one.
    if (!unclaimed_.compare_exchange_weak(left, left - 1)) continue;
    (*work_)(shards_ - left);
    if (--unfinished_ == 0) unfinished_.notify_one();
  }
}

void Team::Help() {
  for (Crowding crowding;;) {
    const uint32_t seen = jobs_;
    if (stopping_) return;
    Work();
    const milliseconds rest = crowding.Rest();
    if (rest == milliseconds() && Poll([&] { return jobs_ != seen; })) continue;
    crowding.Pause();
    for (milliseconds rested{}; rested < rest && !stopping_; rested += kNap) {
      std::this_thread::sleep_for(kNap);
    }
    jobs_.wait(seen);
    crowding.Resume();
  }
}

}  // namespace rlserve
