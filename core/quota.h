// Sharing out something of which there is a limited amount: memory, handles, streams.
#pragma once

#include <atomic>
#include <cstdint>
#include <string>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/synchronization/mutex.h"
#include "core/limits.h"

namespace rlserve {

// Thread-safe. It must outlive its claims, and `limits` must outlive it.
class Quota {
 public:
  // Either limit may be null.
  Quota(const Limits& limits, int64_t Limits::* total, int64_t Limits::* per_client = nullptr)
      : limits_(limits), total_(total), per_client_(per_client) {}

  const Limits& limits() const { return limits_; }
  int64_t used() const;

 private:
  friend class Claim;

  // The limit that `amount` more would pass, or null.
  int64_t Limits::* Obstacle(const std::string& client, double amount) const
      ABSL_SHARED_LOCKS_REQUIRED(mutex_);
  int64_t UsedBy(const std::string& client) const ABSL_SHARED_LOCKS_REQUIRED(mutex_);

  const Limits& limits_;
  int64_t Limits::* const total_;
  int64_t Limits::* const per_client_;
  mutable absl::Mutex mutex_;
  int64_t used_ ABSL_GUARDED_BY(mutex_) = 0;
  absl::flat_hash_map<std::string, int64_t> used_by_client_ ABSL_GUARDED_BY(mutex_);
};

// A share of a quota, which is given back when this is destroyed. Thread-safe.
class Claim {
 public:
  // Without a client, only the total limits it.
  explicit Claim(Quota& quota, std::string client = "")
      : quota_(quota), client_(std::move(client)) {}
  Claim(const Claim&) = delete;
  ~Claim() { Release(); }

  Quota& quota() const { return quota_; }
  int64_t amount() const { return amount_; }

  // Takes `amount` more, or nothing and is RESOURCE_EXHAUSTED. `what` is the subject of "...
  // needs".
  absl::Status Add(double amount, absl::string_view what);
  // Add, but it waits for room. CANCELLED once `cancelled` says so.
  absl::Status Await(int64_t amount, absl::FunctionRef<bool()> cancelled);
  void Release();

  // For what grows with its data: raises the share to `amount`, even past the limit.
  void Follow(int64_t amount);
  // RESOURCE_EXHAUSTED if Follow passed the limit, and nothing has made room since.
  absl::Status CheckGrowth(absl::string_view what);

 private:
  void Change(int64_t amount) ABSL_EXCLUSIVE_LOCKS_REQUIRED(quota_.mutex_);

  Quota& quota_;
  const std::string client_;
  // Written under the quota's lock.
  std::atomic<int64_t> amount_ = 0;
  std::atomic<bool> overdrawn_ = false;
};

}  // namespace rlserve
