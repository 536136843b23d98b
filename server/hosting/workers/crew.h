// The workers that act for a run.
#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "server/hosting/agent/agent.h"
#include "server/hosting/workers/pacer.h"
#include "server/hosting/workers/parcel.h"

namespace rlserve {

// Hands out weights and steps, and takes the parcels that come of them. Whoever brings a parcel
// does the learning, so the learner keeps its updates per step. Thread-safe.
class Crew {
 public:
  using Clock = Pacer::Clock;

  // A worker that has sent nothing for this long has its lanes cut.
  static constexpr auto kSilence = std::chrono::seconds(30);

  // The exploring policy, as it once stood.
  struct Weights {
    int64_t version = 0;
    uint64_t fingerprint = 0;
    int64_t position = 0;
    Clock::time_point time;
    std::string bytes;
  };

  struct Grant {
    bool standby = false;
    int32_t transitions = 0;
    // Set if there are any.
    std::shared_ptr<const Weights> weights;
  };

  struct Options {
    uint64_t run = 0;
    v1::EnvConfig env;
    // How many environments the run itself would step together.
    int num_envs = 1;
    int64_t max_steps = 0;
    int64_t request_bytes = 0;
  };

  // It sets `steps`, the run's, under the agent's lock.
  Crew(Agent& agent, Options options, std::atomic<int64_t>& steps);

  const Agent& agent() const { return agent_; }
  uint64_t run() const { return options_.run; }
  const v1::EnvConfig& env() const { return options_.env; }
  int lane_count() const { return pacing_.lane_count; }
  bool closed() const { return closed_; }

  // For a worker that holds no parcel, it waits a little for there to be room.
  Grant Ask(const Pacer::Request& request, absl::FunctionRef<bool()> cancelled);
  // Judges the parcel, learns from it, and returns its fate once that would survive a power cut.
  absl::StatusOr<ParcelLedger::Account> Submit(Parcel& parcel, absl::FunctionRef<bool()> cancelled);
  // Submit for a parcel that no run wants. A repeat still gets its first answer.
  static absl::StatusOr<ParcelLedger::Account> TurnAway(Agent& agent, Parcel& parcel);

  // The rest is for the run's thread, which may hold the agent's lock only for the first.
  bool Attended();
  // Returns when another parcel has been taken, or after a moment.
  void AwaitParcel();
  // Now and then, it cuts the lanes of the workers that have gone silent.
  void Tend();
  // No parcel is learned from after this. Unless the run will be resumed, it cuts all their lanes.
  void Close();

 private:
  // Needs the agent's lock.
  void RefreshWeights(const Inbox& inbox);
  bool WeightsAreFresh(int64_t position);
  void CutLanes(Clock::time_point silent_since);

  Agent& agent_;
  const Options options_;
  const Pacer::Options pacing_;
  std::atomic<int64_t>& steps_;
  std::atomic<bool> closed_ = false;
  Clock::time_point next_tending_;

  // It is taken after the agent's lock by whoever takes both.
  std::mutex mutex_;
  std::condition_variable changed_;
  Pacer pacer_;
  std::shared_ptr<const Weights> weights_;
  bool has_news_ = false;
};

}  // namespace rlserve
