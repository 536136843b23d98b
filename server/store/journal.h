// An agent's journal: entries that are only ever appended, and read again after a crash.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/synchronization/mutex.h"
#include "server/metrics/counters.h"
#include "server/store/files.h"

namespace rlserve {

// A position counts the bytes appended over the agent's life. The file `journal-POSITION` holds the
// entries from there to the next file's, a frame each. A file is begun after each checkpoint and
// each load, so none is ever reopened for writing. Thread-safe.
class Journal {
 public:
  // Passes the entries from `position` on to `take`, makes them durable, and returns their end. A
  // tail that was never synced may be torn, and is dropped with a warning. Damage to what had been
  // synced is DATA_LOSS, and nothing is changed.
  static absl::StatusOr<int64_t> Replay(const Folder& folder, int64_t position,
                                        StoreCounters& counters,
                                        absl::FunctionRef<absl::Status(absl::string_view)> take);
  // Whether Replay might find anything.
  static bool Passes(const Folder& folder, int64_t position);

  // Goes on from `end`, which Replay returned, or 0.
  Journal(Folder folder, int64_t end, StoreCounters& counters)
      : folder_(std::move(folder)), counters_(counters), end_(end), start_(end), synced_(end) {}

  // Once this succeeds, the entry survives the process. After a failure it is not in the journal.
  absl::Status Append(absl::string_view entry);
  // Once this succeeds, all that had been appended survives a power cut. Callers that come during
  // one sync share the next.
  absl::Status Sync();

  int64_t end() const { return end_; }
  // A sync has failed. The system may have dropped the bytes, so trying again would prove nothing:
  // appends and syncs are refused until a checkpoint holds all that came before.
  bool broken() const { return broken_; }

  // Returns the position for a checkpoint, at which the next file will begin.
  int64_t Mark();
  // Notes that a checkpoint at `position` is on disk, and removes the files before `needed`.
  void Settle(int64_t position, int64_t needed);
  // Appends fail with `reason` until this is called with OK. Syncs go on.
  void Suspend(absl::Status reason);
  // For an agent that is deleted: later appends fail with `reason`.
  void Close(absl::Status reason);

 private:
  absl::Status Write(absl::string_view entry, int64_t plain_bytes)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Counts a failure, and logs the first of a series and its end.
  absl::Status Report(const absl::Status& status) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const Folder folder_;
  StoreCounters& counters_;
  std::atomic<int64_t> end_;
  std::atomic<bool> broken_ = false;

  // Held for a whole sync, and taken before `mutex_`, which is not.
  absl::Mutex sync_mutex_;
  absl::Mutex mutex_;
  // The file that begins at `start_`; null until it has an entry to take.
  std::shared_ptr<Disk::File> file_ ABSL_GUARDED_BY(mutex_);
  int64_t start_ ABSL_GUARDED_BY(mutex_);
  int64_t synced_ ABSL_GUARDED_BY(mutex_);
  // What the next sync has to cover.
  std::vector<std::shared_ptr<Disk::File>> unsynced_ ABSL_GUARDED_BY(mutex_);
  bool has_new_name_ ABSL_GUARDED_BY(mutex_) = false;
  // Set while it is broken or closed.
  absl::Status refusal_ ABSL_GUARDED_BY(mutex_);
  absl::Status suspension_ ABSL_GUARDED_BY(mutex_);
  bool failing_ ABSL_GUARDED_BY(mutex_) = false;
};

}  // namespace rlserve
