// What has become of the parcels of transitions that workers sent.
#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "server/store/history.h"

namespace rlserve {

class Archive;

// Checkpoints and journals hold these numbers.
enum class Refusal : uint8_t { kNone, kTooOld, kFutureVersion, kLanesCut, kRunOver };

// Remembers each worker's latest parcel, so that it counts once and a retry gets the same answer.
// Not thread-safe.
class ParcelLedger {
 public:
  using Clock = std::chrono::steady_clock;

  struct Account {
    void Serialize(Archive& archive);

    uint64_t sequence = 0;
    // The transitions of that parcel: the first so many, and the rest.
    int32_t stored = 0;
    int32_t refused = 0;
    Refusal refusal = Refusal::kNone;
    // False while a retry would add more of them.
    bool settled = true;
    // The agent's lanes for the worker stand where its last stored transitions left them.
    bool has_lanes = false;
    int64_t last_turn = 0;
    Clock::time_point last_heard = Clock::now();  // It is not saved.
  };

  bool empty() const { return accounts_.empty(); }
  // A blank one for a worker that it does not know.
  Account Find(const std::string& worker) const;
  Account& Open(const std::string& worker);

  void CountStored(Account& account, int32_t transitions);
  // The rest of the parcel, which may be nothing, is refused.
  void Settle(Account& account, int32_t refused, Refusal refusal);

  // The workers that have lanes, and have sent nothing since then.
  std::vector<std::string> SilentSince(Clock::time_point time) const;
  void NoteCut(const std::string& worker);

  // Over the agent's life.
  int64_t stored() const { return counts_[0]; }
  // Adds `worker_transitions`, and `refused_transitions_REASON` for each reason that has come up.
  void Report(Measurements& statistics) const;

  void Serialize(Archive& archive);

 private:
  std::map<std::string, Account> accounts_;
  int64_t turn_ = 0;
  // Of transitions, by Refusal.
  std::array<int64_t, static_cast<size_t>(Refusal::kRunOver) + 1> counts_ = {};
};

}  // namespace rlserve
