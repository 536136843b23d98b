#include "core/team.h"

#include <chrono>

namespace rlserve {
namespace {

// Jobs come in bursts, a few microseconds apart, and waking a thread takes tens of them.
constexpr auto kStayAwake = std::chrono::microseconds(100);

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
  work_ = &work;
  shards_ = shards;
  unfinished_ = shards;
  unclaimed_ = shards;
  ++jobs_;
  jobs_.notify_all();
  Work();
  while (unfinished_ > 0) std::this_thread::yield();
  busy_ = false;
}

bool Team::Work() {
  bool worked = false;
  for (int left = unclaimed_; left > 0; left = unclaimed_) {
    // A claim keeps the job open, so `work_` may be read only after one.
    if (!unclaimed_.compare_exchange_weak(left, left - 1)) continue;
    (*work_)(shards_ - left);
    --unfinished_;
    worked = true;
  }
  return worked;
}

void Team::Help() {
  using Clock = std::chrono::steady_clock;
  for (Clock::time_point bedtime;;) {
    const uint32_t seen = jobs_;
    if (stopping_) return;
    if (Work()) {
      bedtime = Clock::now() + kStayAwake;
    } else if (Clock::now() < bedtime) {
      std::this_thread::yield();
    } else {
      jobs_.wait(seen);
      bedtime = Clock::now() + kStayAwake;
    }
  }
}

}  // namespace rlserve
