// The threads that share numeric work.
#pragma once

#include <atomic>
#include <cstdint>
#include <thread>
#include <vector>

#include "absl/functional/function_ref.h"
#include "core/machine.h"
#include "core/sharing_trials.h"

namespace rlserve {

// Runs the shards of a job on the calling thread and on whichever helpers are free. The caller
// never waits for a helper to wake, and a helper rests while its core has other work, so a busy
// machine costs little. Cut a job by its size and never by `size()`: then its result is the same at
// any thread count. Thread-safe; idle helpers sleep.
class Team {
 public:
  // `threads` includes the caller's.
  explicit Team(int threads);
  ~Team();

  int size() const { return static_cast<int>(helpers_.size()) + 1; }

  // Calls `work(shard)` for each shard below `shards`, and returns when all are done. While the
  // team has another job, or sharing has not been paying, the caller does them all itself.
  void Run(int shards, absl::FunctionRef<void(int)> work);

 private:
  void Share(int shards, absl::FunctionRef<void(int)> work);
  void Help();
  // Does shards until none is left to claim.
  void Work();

  std::atomic<bool> busy_ = false;
  std::atomic<bool> stopping_ = false;
  std::atomic<uint32_t> jobs_ = 0;
  std::atomic<int> unclaimed_ = 0;
  std::atomic<int> unfinished_ = 0;
  int shards_ = 0;
  const absl::FunctionRef<void(int)>* work_ = nullptr;
  // For whoever set `busy_`, and apart from what the helpers poll.
  alignas(64) SharingTrials trials_;
  std::vector<std::jthread> helpers_;
};

// Team::Run, or a plain loop if `team` is null.
inline void RunShards(Team* team, int shards, absl::FunctionRef<void(int)> work) {
  if (team != nullptr && shards > 1) return team->Run(shards, work);
  for (int shard = 0; shard < shards; ++shard) work(shard);
}

}  // namespace rlserve
