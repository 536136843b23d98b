// The calls that hand out weights and bring games.
#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "rlserve/v1/self_play_service.pb.h"

namespace rlserve {

class Agent;
class Model;
struct Lineup;

// The bytes of the models that are being sent, made once for each. Thread-safe.
class WeightsShelf {
 public:
  // Each holds a thread until its worker has read it all.
  static constexpr int kMaxDownloads = 256;

  using Send = absl::FunctionRef<absl::Status(absl::string_view)>;

  // Gives `send` the model's bytes. RESOURCE_EXHAUSTED at once if too many others are being sent.
  absl::Status Lend(const std::shared_ptr<const Model>& model, Send send);
  // The same for a league, whose weights change too often to be worth keeping.
  absl::Status Lend(const Lineup& lineup, Send send);
  // Frees the bytes of the models that nobody holds any more.
  void Tidy();

 private:
  absl::Status CheckDownloads() const;

  std::atomic<int64_t> downloads_ = 0;
  absl::Mutex mutex_;
  std::map<std::weak_ptr<const Model>, std::shared_ptr<const std::string>, std::owner_less<>> bytes_
      ABSL_GUARDED_BY(mutex_);
};

// Each takes an agent that learns from games.

// `send` returns false if the caller has gone.
absl::Status AnswerGetWork(Agent& agent, const v1::GetWorkRequest& request, bool paused,
                           WeightsShelf& shelf,
                           absl::FunctionRef<bool(const v1::GetWorkResponse&)> send);
// It leaves `paused` to its caller.
absl::Status AnswerSubmitGames(Agent& agent, const v1::SubmitGamesRequest& request,
                               v1::SubmitGamesResponse& response);
// It stops making the updates that are due once `enough` says so.
absl::Status AnswerUploadGames(Agent& agent, const v1::UploadGamesRequest& request,
                               absl::FunctionRef<bool()> enough, v1::UploadGamesResponse& response);

}  // namespace rlserve
