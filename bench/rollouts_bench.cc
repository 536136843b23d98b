// How fast one server takes in transitions from simulated workers.
//
//   rollouts_bench ADDRESS AGENT WORKERS SECONDS
//
// It starts a run that leaves acting to the workers. Each is a real worker on a connection of its
// own, except that it steps its environments once for each size of parcel, and after that sends the
// same steps again. It prints JSON, whose rate is by the server's own count.
#include <algorithm>
#include <atomic>
#include <bit>
#include <ctime>
#include <iostream>
#include <map>
#include <thread>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/clock.h"
#include "client/worker/rollout_job.h"
#include "client/worker/worker.h"
#include "rlserve/v1/agent_service.pb.h"
#include "rlserve/v1/training_service.pb.h"

namespace rlserve {
namespace {

constexpr int kLanes = 16;
constexpr absl::Duration kWarmUp = absl::Seconds(3);

class ReplayJob : public RolloutJob {
 public:
  explicit ReplayJob(const std::string& agent)
      : RolloutJob(agent, BuiltinEnvs(), BuiltinAlgorithms(), 1) {}

 private:
  absl::StatusOr<v1::Trajectories> Play(int place, int steps) override {
    // Rounded down, so that there are few sizes.
    steps -= steps % std::max<int>(std::bit_floor<unsigned>(steps) / 2, 1);
    if (!recorded_.contains(steps)) {
      ASSIGN_OR_RETURN(recorded_[steps], RolloutJob::Play(place, steps));
    }
    return recorded_[steps];
  }

  std::map<int, v1::Trajectories> recorded_;
};

absl::Status Run(const std::vector<std::string>& words) {
  int count = 0;
  int seconds = 0;
  if (words.size() != 4 || !absl::SimpleAtoi(words[2], &count) ||
      !absl::SimpleAtoi(words[3], &seconds) || count < 1 || seconds < 1) {
    return Invalid("usage: rollouts_bench ADDRESS AGENT WORKERS SECONDS");
  }
  const std::string& address = words[0];
  const std::string& agent = words[1];
  ASSIGN_OR_RETURN(const Client client, Client::Connect(address));
  const auto look = [&] { return client.Call(About<v1::GetAgentRequest>(agent)); };
  ASSIGN_OR_RETURN(const auto first, look());
  auto run = About<v1::StartRunRequest>(agent);
  run.set_seconds(seconds + 60);
  run.set_num_envs(kLanes);
  run.set_workers_only(true);
  RETURN_IF_ERROR(client.Call(run).status());

  std::atomic<int64_t> acknowledged = 0;
  std::atomic<int64_t> refused = 0;
  const WorkerOptions options{.connect =
                                  [&](absl::Duration timeout) {
                                    return Client::Connect(
                                        address,
                                        {.timeout = timeout, .reconnect = absl::ZeroDuration()});
                                  },
                              .report =
                                  [&](const WorkerStatus& status) {
                                    if (status.state != WorkerStatus::State::kStopped) return;
                                    acknowledged += status.acknowledged;
                                    refused += status.refused;
                                  }};
  std::vector<std::jthread> workers;
  for (int i = 0; i < count; ++i) {
    workers.emplace_back([&](const std::stop_token& stop) {
      const absl::Status status =
          RunWorker({[&] { return std::make_unique<ReplayJob>(agent); }}, options, stop);
      if (!status.ok()) std::cerr << absl::StrCat(status.message(), "\n");
    });
  }
  absl::SleepFor(kWarmUp);

  ASSIGN_OR_RETURN(const auto before, look());
  const absl::Time start = absl::Now();
  const std::clock_t processor_start = std::clock();
  absl::SleepFor(absl::Seconds(seconds));
  ASSIGN_OR_RETURN(const auto after, look());
  const double elapsed = absl::ToDoubleSeconds(absl::Now() - start);
  const double processor = static_cast<double>(std::clock() - processor_start) / CLOCKS_PER_SEC;
  for (std::jthread& worker : workers) worker.request_stop();
  workers.clear();
  ASSIGN_OR_RETURN(const auto last, client.Call(About<v1::StopRunRequest>(agent)));

  const auto rate = [&](int64_t amount) { return static_cast<double>(amount) / elapsed; };
  std::cout << absl::StrFormat(
      R"({"transitions_per_second": %.0f, "updates_per_second": %.0f, "stored": %d, )"
      R"("acknowledged": %d, "refused": %d, "simulator_cores": %.2f})"
      "\n",
      rate(after.agent().transitions() - before.agent().transitions()),
      rate(after.agent().updates() - before.agent().updates()),
      last.run().agent().transitions() - first.agent().transitions(), acknowledged.load(),
      refused.load(), processor / elapsed);
  return absl::OkStatus();
}

}  // namespace
}  // namespace rlserve

int main(int argc, char** argv) {
  // Debian's Abseil checks the order of locks, which would slow the simulator.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  const absl::Status status = rlserve::Run({argv + 1, argv + argc});
  if (!status.ok()) std::cerr << status.message() << "\n";
  return status.ok() ? 0 : 1;
}
