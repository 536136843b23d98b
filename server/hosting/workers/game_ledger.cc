#include "server/hosting/workers/game_ledger.h"

#include <algorithm>

#include "core/archive.h"
#include "core/status.h"
#include "server/hosting/workers/accounts.h"

namespace rlserve {
namespace {

// By Fate.
constexpr std::array kGameStatistics = {
    "worker_games",
    "refused_games_illegal_move",
    "refused_games_unfinished",
    "refused_games_false_result",
    "refused_games_malformed",
    "refused_games_future_version",
    "refused_games_too_old",
};

}  // namespace

absl::StatusOr<int> GameLedger::Enter(const std::string& worker, uint64_t first,
                                      std::span<Fate> fates,
                                      absl::FunctionRef<absl::Status(int)> store) {
  Account& account = Find(worker);
  std::vector<Fate>& known = account.fates;
  if (first > account.first) {
    known.erase(known.begin(),
                known.begin() + std::min<uint64_t>(first - account.first, known.size()));
    account.first = first;
  }
  known.reserve(fates.size());
  int repeats = 0;
  for (int index = 0; index < fates.size(); ++index) {
    Fate& fate = fates[index];
    const uint64_t number = first + index;
    if (number >= account.first + known.size()) {
      if (fate == Fate::kStored) RETURN_IF_ERROR(store(index));
      known.push_back(fate);
      ++counts_[static_cast<size_t>(fate)];
      continue;
    }
    ++repeats;
    if (number >= account.first) {
      fate = known[number - account.first];
    } else if (fate == Fate::kTooOld) {
      // A call that was overtaken by a later one. The game has most likely aged since.
      fate = Fate::kStored;
    }
  }
  return repeats;
}

GameLedger::Account& GameLedger::Find(const std::string& worker) {
  return OpenAccount(accounts_, worker, turn_, kMaxWorkers);
}

void GameLedger::Report(Measurements& statistics) const {
  static_assert(kGameStatistics.size() == std::tuple_size_v<decltype(counts_)>);
  for (size_t fate = 0; fate < counts_.size(); ++fate) {
    if (fate == 0 || counts_[fate] > 0) statistics[kGameStatistics[fate]] = counts_[fate];
  }
}

void GameLedger::Account::Serialize(Archive& archive) {
  archive(first, fates, last_turn);
  archive.Require(std::ranges::all_of(fates, [](Fate fate) { return fate <= Fate::kTooOld; }),
                  "the fate of a game");
}

void GameLedger::Serialize(Archive& archive) { archive(accounts_, turn_, counts_); }

}  // namespace rlserve
