// What has become of the games that workers sent.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "server/store/history.h"

namespace rlserve {

class Archive;

// Checkpoints hold these numbers.
enum class Fate : uint8_t {
  kStored,
  kIllegalMove,
  kUnfinished,
  kFalseResult,
  kMalformed,
  kFutureVersion,
  kTooOld,
};

// Remembers how far each worker has got, so that a game that is sent again counts once, and the
// fates of its latest games, so that a retry gets the same answer. Not thread-safe.
class GameLedger {
 public:
  // Past this, the quarter that has been silent the longest is forgotten.
  static constexpr size_t kMaxWorkers = 1 << 16;

  // Takes the fates proposed for a worker's games from number `first` on, and calls `store` with
  // the index of each new one that is to be stored. It returns how many, at the front, are not new;
  // their fates become what they were the first time. If `store` fails, the games from there on
  // are still new.
  absl::StatusOr<int> Enter(const std::string& worker, uint64_t first, std::span<Fate> fates,
                            absl::FunctionRef<absl::Status(int index)> store);

  // Adds `worker_games`, and `refused_games_REASON` for each reason that has come up.
  void Report(Measurements& statistics) const;

  void Serialize(Archive& archive);

 private:
  struct Account {
    void Serialize(Archive& archive);

    // The games from number `first` on. By no longer sending the earlier ones, the worker has shown
    // that it knows their fates.
    uint64_t first = 0;
    std::vector<Fate> fates;
    int64_t last_turn = 0;
  };

  Account& Find(const std::string& worker);

  std::map<std::string, Account> accounts_;
  int64_t turn_ = 0;
  std::array<int64_t, static_cast<size_t>(Fate::kTooOld) + 1> counts_ = {};
};

}  // namespace rlserve
