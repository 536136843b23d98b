// What the server counts as it works. Counting takes no lock; a scrape reads the atomics.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <map>
#include <string>

#include "absl/status/status.h"
#include "absl/synchronization/mutex.h"

namespace rlserve {

using Counter = std::atomic<int64_t>;

// One RPC method. On a two-way stream, each request counts as a call.
struct MethodCounters {
  // The upper bounds of the latency buckets, in seconds.
  static constexpr std::array kBounds = {1e-5, 3e-5, 1e-4, 3e-4, 1e-3, 3e-3, 0.01,
                                         0.03, 0.1,  0.3,  1.0,  3.0,  10.0};

  void Count(absl::StatusCode code, std::chrono::nanoseconds latency) {
    const double seconds = std::chrono::duration<double>(latency).count();
    ++calls[static_cast<size_t>(code)];
    ++buckets[std::ranges::lower_bound(kBounds, seconds) - kBounds.begin()];
    nanoseconds += latency.count();
  }

  std::array<Counter, 17> calls;  // By status code.
  std::array<Counter, kBounds.size() + 1> buckets;
  Counter nanoseconds;
  std::atomic<bool> streams;  // Whether it is a streaming method.
  Counter open_streams;
};

// One kind of environment, whether clients or runs step it.
struct EnvCounters {
  Counter steps;
  Counter episodes;
};

// Counters by label. Labels come from the program and never from a client, so they are few.
template <class Counters>
class Labelled {
 public:
  // The result stays valid, so a hot path looks it up once.
  Counters& operator[](const std::string& label) {
    const absl::MutexLock lock(&mutex_);
    return counters_[label];
  }

  template <class Visit>
  void ForEach(Visit visit) const {
    const absl::MutexLock lock(&mutex_);
    for (const auto& [label, counters] : counters_) visit(label, counters);
  }

 private:
  mutable absl::Mutex mutex_;
  std::map<std::string, Counters> counters_ ABSL_GUARDED_BY(mutex_);
};

// The journals and files of all agents.
struct StoreCounters {
  Counter journal_bytes;
  Counter journal_syncs;
  Counter journal_failures;
  Counter relearned_entries;
  Counter damaged_files;
};

struct Counters {
  Labelled<MethodCounters> methods;
  Labelled<EnvCounters> envs;
  Counter env_handles;
  Counter live_envs;
  Counter runs;
  Counter saves;
  Counter failed_saves;
  StoreCounters store;
};

// Adds to a gauge for as long as it lives.
class Contribution {
 public:
  explicit Contribution(Counter& gauge, int64_t amount = 1) : gauge_(gauge), amount_(amount) {
    gauge_ += amount_;
  }
  Contribution(const Contribution&) = delete;
  ~Contribution() { gauge_ -= amount_; }

 private:
  Counter& gauge_;
  int64_t amount_;
};

}  // namespace rlserve
