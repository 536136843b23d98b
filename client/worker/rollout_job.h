// The job of stepping a run's environments.
#pragma once

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "agents/registry.h"
#include "client/worker/job.h"
#include "client/worker/rollout_actor.h"
#include "envs/registry.h"

namespace rlserve {

// Each grant of the server's becomes one parcel, which the threads make a batch each of while the
// parcel before is delivered. Its results are transitions.
class RolloutJob : public Job {
 public:
  // `threads` is how many will call Produce.
  RolloutJob(std::string agent, EnvRegistry envs, AlgorithmRegistry algorithms, int threads);

  const char* unit() const override { return "transition"; }
  bool paced() const override { return true; }

  void Produce(std::stop_token stop) override;
  // It makes nothing but what it was granted.
  void SetPaused(bool /*paused*/) override {}
  int64_t held() const override;
  // It first waits for the parcel that is being made.
  absl::StatusOr<Orders> Fetch(const Client& client) override;
  int Pack() override;
  absl::StatusOr<Receipt> Send(const Client& client) override;

 protected:
  // The batch at this place of the parcel. Calls for different places may overlap.
  virtual absl::StatusOr<v1::Trajectories> Play(int place, int steps);

 private:
  struct Parcel {
    v1::SubmitRolloutsRequest request;
    int transitions = 0;
    // The sequence number of the parcel in which its lanes started.
    uint64_t start = 0;
  };

  absl::Status SetUp(const v1::RolloutSetup& setup);
  void Begin(const v1::RolloutWork& work);
  // Needs the lock.
  void Keep(int place, absl::StatusOr<v1::Trajectories> batch);
  Parcel& Oldest();

  const std::string agent_;
  const EnvRegistry envs_;
  const AlgorithmRegistry algorithms_;

  // Only the thread that talks to the server uses these.
  uint64_t run_ = 0;
  bool paused_ = true;
  std::optional<uint64_t> fingerprint_;
  int64_t version_ = 0;
  uint64_t sequence_ = 1;
  // As in Parcel; unset if the next parcel must start its lanes afresh.
  std::optional<uint64_t> start_;

  // That thread changes these only while no parcel is being made.
  std::shared_ptr<const Env> env_;
  VectorOptions env_options_;
  std::unique_ptr<Policy> policy_;
  std::vector<std::optional<RolloutActor>> actors_;
  // When the parcel is to be closed, however short.
  RolloutActor::Clock::time_point end_;

  mutable std::mutex mutex_;
  std::condition_variable_any changed_;
  Parcel making_;
  // The steps of each of its batches that no thread has taken on, and how many are not done.
  std::vector<int> unclaimed_;
  int unfinished_ = 0;
  absl::Status failure_;
  std::deque<Parcel> finished_;
};

}  // namespace rlserve
