// What the ledgers of workers have in common.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace rlserve {

// The worker's account, whose `last_turn` becomes the next `turn`. If a new one would make more
// than `most`, the quarter that has been silent the longest is forgotten.
template <class Account>
Account& OpenAccount(std::map<std::string, Account>& accounts, const std::string& worker,
                     int64_t& turn, size_t most) {
  if (accounts.size() >= most && !accounts.contains(worker)) {
    std::vector<int64_t> turns;
    for (const auto& [id, account] : accounts) turns.push_back(account.last_turn);
    const auto oldest_kept = turns.begin() + most / 4;
    std::ranges::nth_element(turns, oldest_kept);
    std::erase_if(accounts,
                  [&](const auto& entry) { return entry.second.last_turn < *oldest_kept; });
  }
  Account& account = accounts[worker];
  account.last_turn = ++turn;
  return account;
}

}  // namespace rlserve
