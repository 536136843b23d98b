// A client's batch of environments.
#pragma once

#include <atomic>
#include <chrono>
#include <memory>
#include <mutex>
#include <string>

#include "envs/registry.h"
#include "rlserve/v1/env_service.pb.h"
#include "server/hosting/agent/agent.h"
#include "server/metrics/counters.h"

namespace rlserve {

v1::EnvSpec ToProto(const EnvSpec& spec);

// Checks requests, and writes the environments' answers into the replies. Hold `mutex()` around
// every call but those that are const.
class EnvHandle {
 public:
  // It counts against the quotas of `client`.
  static absl::StatusOr<std::shared_ptr<EnvHandle>> Create(const v1::CreateEnvRequest& request,
                                                           const std::string& client,
                                                           const Workshop& workshop);

  std::mutex& mutex() { return mutex_; }
  const EnvSpec& spec() const { return spec_; }
  int size() const { return options_.size; }
  std::chrono::duration<double> idle_time() const { return Clock::now() - last_used_.load(); }

  absl::Status Reset(const v1::ResetRequest& request, v1::ResetResponse& response);
  absl::Status Step(const v1::StepRequest& request, v1::StepResponse& response);
  absl::Status Snapshot(const v1::SnapshotRequest& request, v1::SnapshotResponse& response);
  absl::Status Restore(const v1::RestoreRequest& request, v1::RestoreResponse& response);
  absl::Status Render(const v1::RenderRequest& request, v1::RenderResponse& response);

 private:
  using Clock = std::chrono::steady_clock;

  struct Claims {
    Claims(Quotas& quotas, const std::string& client)
        : handle(quotas.handles, client), memory(quotas.memory, client) {}

    Claim handle;
    Claim memory;
  };

  EnvHandle(const v1::CreateEnvRequest& request, EnvSpec spec, const VectorOptions& options,
            std::unique_ptr<VectorEnv> envs, std::unique_ptr<Claims> claims, Counters& counters);

  void Send(Observations& observations, v1::Observations& message);

  const std::unique_ptr<Claims> claims_;
  const EnvSpec spec_;
  const VectorOptions options_;
  const v1::TensorForm form_;
  const int64_t max_reply_bytes_;
  const std::unique_ptr<VectorEnv> envs_;
  EnvCounters& counters_;
  const Contribution counted_handle_;
  const Contribution counted_envs_;
  std::mutex mutex_;
  std::atomic<Clock::time_point> last_used_ = Clock::now();
  Batch actions_;
  Timestep timestep_;
};

}  // namespace rlserve
