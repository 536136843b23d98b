#include "client/worker/worker.h"

#include <chrono>
#include <iostream>
#include <memory>
#include <vector>

#include "client/cli/command.h"
#include "client/cli/json.h"
#include "client/cli/session.h"
#include "client/cli/signals.h"
#include "client/cli/text.h"
#include "client/worker/game_job.h"
#include "client/worker/rollout_job.h"
#include "core/team.h"

namespace rlserve::cli {
namespace {

using State = WorkerStatus::State;
using Clock = std::chrono::steady_clock;

constexpr auto kBetweenLines = std::chrono::seconds(5);
// By State.
constexpr const char* kStateNames[] = {"waiting", "paused", "standby", "working", "stopped"};
constexpr const char* kStateLines[] = {
    "Waiting: ", "Paused until a run trains the agent",
    "Standing by: the learner has all the workers that it can keep up with", "Playing"};

Json ToJson(const WorkerStatus& status) {
  return Json::Object({
      {"worker", status.id},
      {"unit", status.unit},
      {"state", kStateNames[static_cast<int>(status.state)]},
      {"version", status.version},
      {"acknowledged", status.acknowledged},
      {"refused", status.refused},
      {"held", status.held},
      {"unconfirmed", status.unconfirmed},
      {"dropped", status.dropped},
      {"error", status.obstacle.empty() ? Json() : Json(status.obstacle)},
  });
}

std::string Totals(const WorkerStatus& status) {
  std::string text = Counted(status.acknowledged, status.unit) + " acknowledged";
  if (status.refused > 0) absl::StrAppend(&text, ", ", Grouped(status.refused), " refused");
  if (status.dropped > 0) absl::StrAppend(&text, ", ", Grouped(status.dropped), " dropped");
  if (status.held > 0 && (status.state == State::kWaiting || status.state == State::kStopped)) {
    absl::StrAppend(&text, ", ", Grouped(status.held), " undelivered");
  }
  return text;
}

// Tells a person of each change of state, and of the totals every few seconds.
class Narrator {
 public:
  void Tell(const WorkerStatus& status) {
    if (status.state == State::kStopped) return;
    if (status.state != told_.state || status.obstacle != told_.obstacle) {
      std::cerr << absl::StrCat(kStateLines[static_cast<int>(status.state)], status.obstacle, "\n");
      told_.state = status.state;
      told_.obstacle = status.obstacle;
    }
    if (!status.version || Clock::now() < next_line_) return;
    std::cerr << absl::StrCat(Totals(status), "; weights of version ", *status.version, "\n");
    if (status.refused > told_.refused) std::cerr << "Refused: " + status.last_refusal + "\n";
    told_.refused = status.refused;
    next_line_ = Clock::now() + kBetweenLines;
  }

 private:
  WorkerStatus told_;
  Clock::time_point next_line_ = Clock::now() + kBetweenLines;
};

class Work : public Command {
 public:
  Usage Describe() override {
    return {
        .name = "worker",
        .summary = "Act for an agent on this machine, for the server that trains it",
        .parameters = {AgentName(agent_)},
        .notes =
            "It plays a self-play agent's games, and steps the environments of an impala, dqn, "
            "rainbow or sac run. It needs --server, and uses --threads cores of its own. It waits "
            "for the server, the agent and a run, and keeps its results while the server is away. "
            "SIGINT or SIGTERM ends it once it has delivered them. With --json it prints a line "
            "of totals whenever they change.",
        .examples = {"worker c4 --server trainer:50051",
                     "worker c4 --server trainer:50051 --threads 4 --json"},
    };
  }

  absl::Status Run(Session& session) override {
    if (!session.remote()) return Invalid("a worker needs the address of its server, in --server");
    Signals signals;
    std::stop_source stop;
    const std::jthread listener = signals.OnSignal([&](int) { stop.request_stop(); });

    const int threads = session.threads() > 0 ? session.threads() : AvailableCores();
    const std::vector<JobMaker> kinds = {
        [&] { return std::make_unique<GameJob>(agent_, session.envs(), GameJob::Capacity()); },
        [&] {
          return std::make_unique<RolloutJob>(agent_, session.envs(), session.algorithms(),
                                              threads);
        },
    };
    Narrator narrator;
    const auto report = [&](const WorkerStatus& status) {
      narrator.Tell(status);
      const bool sums_up = status.state == State::kStopped && status.version;
      session.Print(ToJson(status), sums_up ? Totals(status) + "\n" : "");
    };
    return RunWorker(kinds,
                     {.connect = [&](absl::Duration timeout) { return session.Dial(timeout); },
                      .report = report,
                      .threads = threads},
                     stop.get_token());
  }

 private:
  std::string agent_;
};

}  // namespace

void AddWorker(Commands& commands) { commands.push_back(std::make_unique<Work>()); }

}  // namespace rlserve::cli
