#include "server/hosting/game_traffic.h"

#include <algorithm>
#include <utility>

#include "server/hosting/game_ledger.h"

namespace rlserve {

using std::chrono::seconds;

GameTraffic::Second& GameTraffic::Current(Clock::time_point now) {
  if (seconds_.empty() || now - seconds_.back().start >= seconds(1)) {
    seconds_.push_back({now});
    while (now - seconds_.front().start > kWindow) seconds_.pop_front();
    absl::erase_if(heard_, [&](const auto& entry) { return now - entry.second > kWindow; });
  }
  return seconds_.back();
}

void GameTraffic::HearFrom(const std::string& worker, Clock::time_point now) {
  const absl::MutexLock lock(&mutex_);
  Current(now);
  if (heard_.size() < GameLedger::kMaxWorkers || heard_.contains(worker)) heard_[worker] = now;
}

void GameTraffic::CountLag(int64_t games, int64_t lag, Clock::time_point now) {
  const absl::MutexLock lock(&mutex_);
  Second& second = Current(now);
  second.lagging_games += games;
  second.lag += lag;
}

void GameTraffic::CountGames(int64_t games, Clock::time_point now) {
  const absl::MutexLock lock(&mutex_);
  Current(now).games += games - std::exchange(games_, games);
}

void GameTraffic::Report(Clock::time_point now, Measurements& statistics) {
  const absl::MutexLock lock(&mutex_);
  Current(now);
  Second sum;
  for (const Second& second : seconds_) {
    sum.games += second.games;
    sum.lagging_games += second.lagging_games;
    sum.lag += second.lag;
  }
  const std::chrono::duration<double> span =
      std::clamp<Clock::duration>(now - started_, seconds(1), kWindow);
  statistics["workers"] = static_cast<double>(heard_.size());
  statistics["games_per_second"] = static_cast<double>(sum.games) / span.count();
  if (sum.lagging_games > 0) {
    statistics["policy_lag"] =
        static_cast<double>(sum.lag) / static_cast<double>(sum.lagging_games);
  }
}

}  // namespace rlserve
