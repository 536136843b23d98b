// The handles that clients hold.
#pragma once

#include <map>
#include <memory>
#include <string>

#include "absl/synchronization/mutex.h"
#include "server/services/envs/env_handle.h"

namespace rlserve {

// Thread-safe.
class EnvHandles {
 public:
  explicit EnvHandles(const Workshop& workshop) : workshop_(workshop) {}

  // A handle that `expires` goes when it has been idle; any other waits to be closed.
  absl::Status Create(const v1::CreateEnvRequest& request, const std::string& client, bool expires,
                      v1::CreateEnvResponse& response);
  absl::StatusOr<std::shared_ptr<EnvHandle>> Find(const std::string& name) const;
  absl::Status Close(const std::string& name);
  void CloseIdle();

 private:
  struct Entry {
    std::shared_ptr<EnvHandle> handle;
    double idle_seconds;
  };

  const Workshop workshop_;
  mutable absl::Mutex mutex_;
  std::map<std::string, Entry> entries_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace rlserve
