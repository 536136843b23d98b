#include "server/hosting/workers/worker_traffic.h"

#include <algorithm>
#include <utility>

#include "server/hosting/workers/game_ledger.h"

namespace rlserve {

using std::chrono::seconds;

WorkerTraffic::Second& WorkerTraffic::Current(Clock::time_point now) {
  if (seconds_.empty() || now - seconds_.back().start >= seconds(1)) {
    seconds_.push_back({now});
    while (now - seconds_.front().start > kWindow) seconds_.pop_front();
    absl::erase_if(heard_, [&](const auto& entry) { return now - entry.second > kWindow; });
  }
  return seconds_.back();
}

void WorkerTraffic::HearFrom(const std::string& worker, Clock::time_point now) {
  const absl::MutexLock lock(&mutex_);
  Current(now);
  if (heard_.size() < GameLedger::kMaxWorkers || heard_.contains(worker)) heard_[worker] = now;
}

void WorkerTraffic::CountLag(int64_t results, int64_t lag, Clock::time_point now) {
  const absl::MutexLock lock(&mutex_);
  Second& second = Current(now);
  second.lagging_results += results;
  second.lag += lag;
}

void WorkerTraffic::CountResults(int64_t results, Clock::time_point now) {
  const absl::MutexLock lock(&mutex_);
  Current(now).results += results - std::exchange(results_, results);
}

void WorkerTraffic::Report(Clock::time_point now, Measurements& statistics) {
  const absl::MutexLock lock(&mutex_);
  Current(now);
  Second sum;
  for (const Second& second : seconds_) {
    sum.results += second.results;
    sum.lagging_results += second.lagging_results;
    sum.lag += second.lag;
  }
  const std::chrono::duration<double> span =
      std::clamp<Clock::duration>(now - started_, seconds(1), kWindow);
  statistics["workers"] = static_cast<double>(heard_.size());
  statistics[rate_] = static_cast<double>(sum.results) / span.count();
  if (sum.lagging_results > 0) {
    statistics["policy_lag"] =
        static_cast<double>(sum.lag) / static_cast<double>(sum.lagging_results);
  }
}

}  // namespace rlserve
