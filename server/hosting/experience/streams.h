// What an agent keeps for its open Interact streams.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <vector>

#include "absl/functional/function_ref.h"
#include "server/hosting/agent/inbox.h"

namespace rlserve {

// What one request of a stream brings. Its lanes are in the stream's own numbers, and none has more
// than one outcome: a transition, or a cut if its episode was abandoned.
struct Steps {
  // For a lane's outcome that is waiting; the newest has the age 1.
  struct LateReward {
    void Serialize(Archive& archive);

    int32_t lane = 0;
    int32_t age = 0;
    double amount = 0;
  };

  int64_t size() const { return transitions.rows() + std::ssize(cuts) + std::ssize(late_rewards); }
  // The rows from `begin` on that fit one of the inbox's slices. The first has all the rest too.
  Steps Slice(int begin) const;
  void Serialize(Archive& archive);

  Transitions transitions;
  uint64_t stream = 0;
  std::vector<int32_t> cuts;
  std::vector<LateReward> late_rewards;
};

// Gives each stream's lanes lanes of the inbox, and holds back their latest outcomes for late
// rewards. It is saved with the agent. Not thread-safe.
class Streams {
 public:
  explicit Streams(Spaces spaces) : spaces_(std::move(spaces)) {}

  bool empty() const { return streams_.empty(); }

  void Open(uint64_t stream, int lane_count, int reward_delay, Inbox& inbox);
  // It uses up `steps`. If `stop` says so during a long one, the rest is dropped, with UNAVAILABLE.
  absl::Status Take(Steps& steps, Inbox& inbox, absl::FunctionRef<bool()> stop);
  // Learns from the outcomes that are waiting, and cuts the episodes under way. If `stop` says so
  // first, the stream stays, with what it still holds.
  void Close(uint64_t stream, Inbox& inbox, absl::FunctionRef<bool()> stop);
  void CloseAll(Inbox& inbox, absl::FunctionRef<bool()> stop);

  void Serialize(Archive& archive, const Inbox& inbox);

 private:
  struct Stream {
    int delay = 0;
    std::vector<int32_t> lanes;
    // Per lane, if there is a delay: a row each, or none for a cut.
    std::vector<std::deque<Transitions>> outcomes;
  };

  absl::Status TakeSlice(Steps& steps, Stream& stream, Inbox& inbox) const;
  static absl::Status ReleaseOldest(Stream& stream, int32_t lane, Inbox& inbox);

  Spaces spaces_;
  std::map<uint64_t, Stream> streams_;
};

}  // namespace rlserve
