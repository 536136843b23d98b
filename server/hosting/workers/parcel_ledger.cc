#include "server/hosting/workers/parcel_ledger.h"

#include <algorithm>

#include "core/archive.h"
#include "server/hosting/workers/accounts.h"
#include "server/hosting/workers/game_ledger.h"

namespace rlserve {
namespace {

// By Refusal.
constexpr std::array kParcelStatistics = {
    "worker_transitions",
    "refused_transitions_too_old",
    "refused_transitions_future_version",
    "refused_transitions_lanes_cut",
    "refused_transitions_run_over",
};

}  // namespace

ParcelLedger::Account ParcelLedger::Find(const std::string& worker) const {
  const auto found = accounts_.find(worker);
  return found == accounts_.end() ? Account() : found->second;
}

ParcelLedger::Account& ParcelLedger::Open(const std::string& worker) {
  Account& account = OpenAccount(accounts_, worker, turn_, GameLedger::kMaxWorkers);
  account.last_heard = Clock::now();
  return account;
}

void ParcelLedger::CountStored(Account& account, int32_t transitions) {
  account.stored += transitions;
  counts_[0] += transitions;
}

void ParcelLedger::Settle(Account& account, int32_t refused, Refusal refusal) {
  account.settled = true;
  account.refused = refused;
  account.refusal = refusal;
  counts_[static_cast<size_t>(refusal)] += refused;
}

std::vector<std::string> ParcelLedger::SilentSince(Clock::time_point time) const {
  std::vector<std::string> silent;
  for (const auto& [worker, account] : accounts_) {
    if (account.has_lanes && account.last_heard <= time) silent.push_back(worker);
  }
  return silent;
}

void ParcelLedger::NoteCut(const std::string& worker) {
  if (const auto found = accounts_.find(worker); found != accounts_.end()) {
    found->second.has_lanes = false;
  }
}

void ParcelLedger::Report(Measurements& statistics) const {
  static_assert(kParcelStatistics.size() == std::tuple_size_v<decltype(counts_)>);
  for (size_t index = 0; index < counts_.size(); ++index) {
    if (index > 0 && counts_[index] == 0) continue;
    statistics[kParcelStatistics[index]] = static_cast<double>(counts_[index]);
  }
}

void ParcelLedger::Account::Serialize(Archive& archive) {
  archive(sequence, stored, refused, refusal, settled, has_lanes, last_turn);
  archive.Require(stored >= 0 && refused >= 0 && refusal <= Refusal::kRunOver,
                  "the fate of a parcel");
}

void ParcelLedger::Serialize(Archive& archive) {
  archive(accounts_, turn_, counts_);
  const auto is_count = [](int64_t number) { return number >= 0 && number < int64_t{1} << 60; };
  archive.Require(is_count(turn_) && std::ranges::all_of(counts_, is_count),
                  "a count of workers' transitions");
}

}  // namespace rlserve
