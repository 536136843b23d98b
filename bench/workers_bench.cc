// Many simulated workers against one server, while a run trains.
//
//   workers_bench ADDRESS AGENT WORKERS SECONDS
//
// It first plays games with the agent's weights, to record them and to time a worker with one core.
// Each simulated worker is then the real worker's loop on a connection of its own, which replays
// those games at that pace and downloads weights without using them. It prints JSON.
#include <sys/resource.h>

#include <algorithm>
#include <atomic>
#include <ctime>
#include <iostream>
#include <mutex>
#include <thread>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/clock.h"
#include "agents/search/game_messages.h"
#include "agents/search/model.h"
#include "client/cpp/work.h"
#include "client/worker/worker.h"
#include "envs/registry.h"
#include "rlserve/v1/agent_service.pb.h"
#include "rlserve/v1/training_service.pb.h"

namespace rlserve {
namespace {

constexpr int kRecordedGames = 256;
// The workers start during the first half of this.
constexpr absl::Duration kWarmUp = absl::Seconds(8);

double ProcessorSeconds() { return static_cast<double>(std::clock()) / CLOCKS_PER_SEC; }

struct Recording {
  std::vector<v1::GameRecord> games;
  double games_per_second = 0;
};

absl::StatusOr<Recording> Record(const Client& client, const std::string& agent) {
  ASSIGN_OR_RETURN(const Assignment assignment, GetWork(client, agent, "", std::nullopt));
  ASSIGN_OR_RETURN(const auto game, MakeGame(BuiltinEnvs(), assignment.work.env()));
  ASSIGN_OR_RETURN(const auto model, Model::FromBytes(game->spec(), assignment.weights));
  ASSIGN_OR_RETURN(const SelfPlayOptions options, ReadOptions(assignment.work));
  Recording recording;
  int begun = 0;
  const double start = ProcessorSeconds();
  Arena(game).Play(
      [&]() -> std::optional<GamePlan> {
        if (begun == kRecordedGames) return std::nullopt;
        return PlanSelfPlay(*game, options, model, 0, begun++);
      },
      [&](int64_t, const GameRecord& record) { recording.games.push_back(RecordToProto(record)); },
      [] { return false; });
  recording.games_per_second = kRecordedGames / (ProcessorSeconds() - start);
  return recording;
}

struct Tally {
  int64_t stored = 0;
  int64_t refused = 0;
  int64_t failed_calls = 0;
  int64_t weight_bytes = 0;
  int64_t downloads = 0;
  std::vector<double> latencies;
};

class SharedTally {
 public:
  template <class Change>
  void Add(Change change) {
    const std::lock_guard lock(mutex_);
    change(tally_);
  }
  Tally Take() {
    const std::lock_guard lock(mutex_);
    return std::exchange(tally_, {});
  }

 private:
  std::mutex mutex_;
  Tally tally_;
};

class ReplayJob : public Job {
 public:
  ReplayJob(const std::string& agent, const Recording& recording, SharedTally& tally)
      : recording_(recording), tally_(tally), parcel_(About<v1::SubmitGamesRequest>(agent)) {
    parcel_.set_worker(id());
  }

  const char* unit() const override { return "game"; }
  void Produce(std::stop_token) override {}
  void SetPaused(bool) override {}
  int64_t held() const override {
    const double seconds = absl::ToDoubleSeconds(absl::Now() - started_);
    return static_cast<int64_t>(seconds * recording_.games_per_second) - delivered_;
  }

  absl::StatusOr<Orders> Fetch(const Client& client) override {
    const auto assignment = GetWork(client, parcel_.agent(), parcel_.worker(), fingerprint_);
    if (!assignment.ok()) return Failed(assignment.status());
    fingerprint_ = assignment->work.fingerprint();
    version_ = assignment->work.version();
    tally_.Add([&](Tally& tally) {
      tally.weight_bytes += std::ssize(assignment->weights);
      tally.downloads += !assignment->weights.empty();
    });
    return Orders{.version = version_};
  }

  int Pack() override {
    parcel_.clear_games();
    parcel_.set_first_game(delivered_ + 1);
    const int count = static_cast<int>(std::min<int64_t>(held(), kMaxSubmittedGames));
    for (int i = 0; i < count; ++i) {
      v1::GameRecord& game = *parcel_.add_games();
      game = recording_.games[(delivered_ + i) % kRecordedGames];
      game.set_version(version_);
    }
    return count;
  }

  absl::StatusOr<Receipt> Send(const Client& client) override {
    const absl::Time start = absl::Now();
    const auto response = client.Call(parcel_);
    if (!response.ok()) return Failed(response.status());
    delivered_ += parcel_.games_size();
    tally_.Add([&](Tally& tally) {
      tally.latencies.push_back(absl::ToDoubleMilliseconds(absl::Now() - start));
      tally.stored += response->stored();
      tally.refused += response->refusals_size();
    });
    return Receipt{.stored = response->stored(), .stale = fingerprint_ != response->fingerprint()};
  }

 private:
  absl::Status Failed(const absl::Status& status) {
    tally_.Add([](Tally& tally) { ++tally.failed_calls; });
    return status;
  }

  const Recording& recording_;
  SharedTally& tally_;
  const absl::Time started_ = absl::Now();
  v1::SubmitGamesRequest parcel_;
  std::optional<uint64_t> fingerprint_;
  int64_t version_ = 0;
  int64_t delivered_ = 0;
};

absl::Status Run(const std::vector<std::string>& words) {
  int count = 0;
  int seconds = 0;
  if (words.size() != 4 || !absl::SimpleAtoi(words[2], &count) ||
      !absl::SimpleAtoi(words[3], &seconds) || count < 1 || seconds < 1) {
    return Invalid("usage: workers_bench ADDRESS AGENT WORKERS SECONDS");
  }
  const std::string& address = words[0];
  const std::string& agent = words[1];
  ASSIGN_OR_RETURN(const Client client, Client::Connect(address));
  ASSIGN_OR_RETURN(const Recording recording, Record(client, agent));
  auto run = About<v1::StartRunRequest>(agent);
  run.set_seconds(seconds + 60);
  RETURN_IF_ERROR(client.Call(run).status());

  SharedTally shared;
  const WorkerOptions options{.connect =
                                  [&](absl::Duration timeout) {
                                    return Client::Connect(
                                        address,
                                        {.timeout = timeout, .reconnect = absl::ZeroDuration()});
                                  },
                              .threads = 0};
  std::vector<std::jthread> workers;
  for (int i = 0; i < count; ++i) {
    workers.emplace_back([&, i](const std::stop_token& stop) {
      absl::SleepFor(kWarmUp / 2 * i / count);
      const JobMaker make = [&] { return std::make_unique<ReplayJob>(agent, recording, shared); };
      if (const absl::Status status = RunWorker({make}, options, stop); !status.ok()) {
        std::cerr << absl::StrCat(status.message(), "\n");
      }
    });
  }
  absl::SleepFor(kWarmUp);

  ASSIGN_OR_RETURN(const auto before, client.Call(About<v1::GetAgentRequest>(agent)));
  shared.Take();
  const absl::Time start = absl::Now();
  const double processor_start = ProcessorSeconds();
  absl::SleepFor(absl::Seconds(seconds));
  Tally tally = shared.Take();
  const double elapsed = absl::ToDoubleSeconds(absl::Now() - start);
  const double cores = (ProcessorSeconds() - processor_start) / elapsed;
  ASSIGN_OR_RETURN(const auto after, client.Call(About<v1::GetAgentRequest>(agent)));
  for (std::jthread& worker : workers) worker.request_stop();
  workers.clear();
  RETURN_IF_ERROR(client.Call(About<v1::StopRunRequest>(agent)).status());
  if (tally.latencies.empty()) return absl::UnavailableError("no call was answered");

  std::ranges::sort(tally.latencies);
  const auto latency = [&](int percent) {
    return tally.latencies[tally.latencies.size() * percent / 100];
  };
  const auto rate = [&](int64_t amount) { return static_cast<double>(amount) / elapsed; };
  std::cout << absl::StrFormat(
      R"({"workers": %g, "offered_games_per_second": %.0f, "stored_games_per_second": %.0f, )"
      R"("refused": %d, "failed_calls": %d, "median_ms": %.1f, "p99_ms": %.1f, )"
      R"("downloads_per_second": %.0f, "weight_megabytes_per_second": %.1f, "policy_lag": %.1f, )"
      R"("updates_per_second": %.1f, "simulator_cores": %.2f})"
      "\n",
      after.agent().statistics().at("workers"), count * recording.games_per_second,
      rate(tally.stored), tally.refused, tally.failed_calls, latency(50), latency(99),
      rate(tally.downloads), rate(tally.weight_bytes) / 1e6,
      after.agent().statistics().at("policy_lag"),
      rate(after.agent().updates() - before.agent().updates()), cores);
  return absl::OkStatus();
}

}  // namespace
}  // namespace rlserve

int main(int argc, char** argv) {
  // Debian's Abseil checks the order of locks, which would slow the simulator.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  if (rlimit files; getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
  }
  const absl::Status status = rlserve::Run({argv + 1, argv + argc});
  if (!status.ok()) std::cerr << status.message() << "\n";
  return status.ok() ? 0 : 1;
}
