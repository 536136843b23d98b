#include <atomic>
#include <chrono>
#include <cstdlib>
#include <future>
#include <iostream>

#include "absl/cleanup/cleanup.h"
#include "absl/synchronization/mutex.h"
#include "client/cli/command.h"
#include "client/cli/completion.h"
#include "client/cli/env_flags.h"
#include "client/cli/mix_ups.h"
#include "client/cli/overrides.h"
#include "client/cli/progress.h"
#include "client/cli/report.h"
#include "client/cli/resume.h"
#include "client/cli/session.h"
#include "client/cli/signals.h"
#include "client/cpp/credentials.h"
#include "client/cpp/private_token.h"
#include "core/page_path.h"
#include "core/suggest.h"
#include "core/wire.h"
#include "rlserve/v1/agent_service.pb.h"

namespace rlserve::cli {
namespace {

// `server` is the HOST:PORT of gRPC.
std::string Invitation(const v1::HttpAddress& page, const std::string& server,
                       const std::string& agent) {
  const std::string dialled = server.substr(0, server.rfind(':'));
  std::string host = page.host().empty() ? dialled : page.host();
  if (page.host().find(':') != std::string::npos) host = "[" + host + "]";
  const std::string address = absl::StrCat(host, ":", page.port());
  return absl::StrCat("Watch it at ", page.tls() ? "https://" : "http://", address,
                      PagePath(PrivateToken::Find(server).value_or("")), "#agent=", agent,
                      IsLoopback(address) && !IsLoopback(server) ? " on the server's machine" : "",
                      "\n");
}

class Train : public Command {
 public:
  Usage Describe() override {
    Usage usage = {
        .name = "train",
        .summary = "Train an agent on a hosted environment, or on its uploads",
        .parameters =
            {
                AlgorithmName(algorithm_),
                env_.Name("ENV"),
                {"--name NAME", "The agent to make or resume (default: a new one)", Text(name_),
                 Parameter::kOptional, OfferAgents},
                {"--steps N", "How many more steps to learn from, such as 50000, 50_000 or 1e6",
                 Whole(steps_, 1)},
                {"--minutes M", "How long to train for", Positive(minutes_)},
                {"--eval-episodes N",
                 "The length of the final evaluation (default: 100; 0 skips it)",
                 Whole(eval_episodes_, 0, INT32_MAX)},
                {"--workers-only", "Leave all the acting to `rlserve worker`, and wait for one",
                 Switch(workers_only_)},
            },
        .notes =
            "Without --steps or --minutes, it stops at the environment's pass mark or when the "
            "algorithm's default budget is spent. Ctrl-C stops it early and saves the agent. "
            "An existing agent resumes with the settings that it was made with. "
            "Without ENV, the agent given by --name trains on what has been uploaded to it.",
        .examples = {"train dqn CartPole-v1",
                     "train q-learning Taxi-v4 --name taxi --steps 1e6 --set discount=0.95",
                     "train sarsa FrozenLake-v1 --env-set is_slippery=false --seed 1 --json",
                     "train q-learning my_problem.csv", "train dqn --name depot --steps 50000"},
    };
    settings_.Describe(usage.parameters, algorithm_);
    usage.parameters.push_back(env_.Options());
    return usage;
  }

  absl::Status Check() const override {
    if (!env_.name.empty() || (!name_.empty() && env_.assignments.empty())) return absl::OkStatus();
    return Invalid("ENV is missing after the algorithm ", Quote(algorithm_),
                   "; give both, as in `rlserve train dqn CartPole-v1`");
  }

  absl::Status Run(Session& session) override {
    v1::CreateAgentRequest wanted;
    wanted.set_name(name_);
    wanted.set_algorithm(algorithm_);
    ASSIGN_OR_RETURN(*wanted.mutable_settings(), settings_.Read());
    if (!env_.name.empty()) {
      ASSIGN_OR_RETURN(*wanted.mutable_env(), env_.Read());
    }

    Signals signals;
    // A server that is shutting down would wait for this client.
    const absl::Cleanup let_go = [&] { client_of_run_.reset(); };
    std::atomic<int> signal = 0;
    const std::jthread stopper = signals.OnSignal([&](int received) {
      signal = received;
      Stop(received);
    });
    ASSIGN_OR_RETURN(const Client client, session.Connect());
    const absl::StatusOr<v1::AgentInfo> agent = FindOrCreate(client, wanted);
    if (!agent.ok()) return ExplainMixUp(agent.status(), wanted, session);
    RETURN_IF_ERROR(Start(client, wanted, *agent));
    ASSIGN_OR_RETURN(const v1::Run run, Watch(client));

    if (run.state() == v1::RUN_STATE_FAILED) {
      if (run.agent().transitions() == 0) DeleteIfNew(client);
      return Annotate(StatusFromProto(run.error()),
                      absl::StrCat("the run of ", Quote(name_), " failed after ",
                                   Counted(run.steps(), "step")));
    }
    session.Print(ToJson(run), RunText(run));
    if (run.state() == v1::RUN_STATE_STOPPED) {
      std::cerr << "The agent is saved. To resume:\n  " << ResumeCommand(run, session) << "\n";
      if (signal != 0) session.set_exit_status(128 + signal);
    }
    return absl::OkStatus();
  }

 private:
  absl::Status Start(const Client& client, const v1::CreateAgentRequest& wanted,
                     const v1::AgentInfo& agent) {
    const absl::MutexLock lock(&starting_);
    name_ = agent.name();
    auto request = About<v1::StartRunRequest>(name_);
    request.set_logged(!wanted.has_env());
    if (wanted.has_env() && agent.env_id().empty()) *request.mutable_env() = wanted.env();
    request.set_workers_only(workers_only_);
    if (steps_) request.set_steps(*steps_);
    if (minutes_) request.set_seconds(*minutes_ * 60);
    if (eval_episodes_) request.set_eval_episodes(static_cast<int32_t>(*eval_episodes_));
    const absl::StatusOr<v1::StartRunResponse> started = client.Call(request);
    if (!started.ok()) {
      DeleteIfNew(client);
      return started.status();
    }
    client_of_run_ = client;
    std::cerr << absl::StrCat(
        is_new_ ? "Training " : "Resuming ", Quote(name_), ": ", algorithm_, " on ",
        wanted.has_env() ? env_.name : "its logged data",
        is_new_ || !wanted.has_env() ? "" : ", from step " + Grouped(agent.transitions()), "\n");
    if (started->has_page()) std::cerr << Invitation(started->page(), client.address(), name_);
    return absl::OkStatus();
  }

  absl::StatusOr<v1::AgentInfo> FindOrCreate(const Client& client,
                                             const v1::CreateAgentRequest& wanted) {
    if (!name_.empty()) {
      const auto found = client.Call(About<v1::GetAgentRequest>(name_));
      if (found.ok()) {
        RETURN_IF_ERROR(CheckResumable(client, wanted, found->agent()));
        return found->agent();
      }
      if (!absl::IsNotFound(found.status()) || !wanted.has_env()) return found.status();
    }
    ASSIGN_OR_RETURN(const v1::CreateAgentResponse created, client.Call(wanted));
    is_new_ = true;
    return created.agent();
  }

  // The failure that made the agent useless is the one to report.
  void DeleteIfNew(const Client& client) const {
    if (is_new_) client.Call(About<v1::DeleteAgentRequest>(name_)).IgnoreError();
  }

  // Before there is a run, there is nothing to save or to wait for. Watch reports how one ends.
  void Stop(int signal) {
    const absl::MutexLock lock(&starting_);
    if (!client_of_run_) std::_Exit(128 + signal);
    const std::future<void> stopping = std::async(std::launch::async, [&] {
      client_of_run_->Call(About<v1::StopRunRequest>(name_)).IgnoreError();
    });
    if (stopping.wait_for(std::chrono::seconds(1)) == std::future_status::timeout) {
      std::cerr << "\nWaiting for the agent to be saved. Another Ctrl-C leaves without waiting.\n";
    }
  }

  absl::StatusOr<v1::Run> Watch(const Client& client) const {
    Progress progress;
    v1::Run run;
    RETURN_IF_ERROR(client.ForEach(About<v1::WatchRunRequest>(name_), [&](const auto& response) {
      run = response.run();
      progress.Show(run);
    }));
    if (!IsOver(run)) return absl::UnavailableError("the server stopped reporting on the run");
    return run;
  }

  // For what is left of this run's budget.
  std::string ResumeCommand(const v1::Run& run, const Session& session) const {
    std::vector<std::string> words = {session.program(), "train",  algorithm_,
                                      env_.name,         "--name", name_};
    std::erase(words, "");
    const auto add = [&](const char* flag, const std::string& value) {
      words.insert(words.end(), {flag, value});
    };
    if (steps_ > run.steps()) add("--steps", absl::StrCat(*steps_ - run.steps()));
    if (minutes_ > run.seconds() / 60)
      add("--minutes", absl::StrCat(*minutes_ - run.seconds() / 60));
    if (workers_only_) words.push_back("--workers-only");
    for (const std::string& assignment : env_.assignments) add("--env-set", assignment);
    for (const std::string& word : session.LocationFlags()) words.push_back(word);
    return ShellLine(words);
  }

  std::string algorithm_;
  EnvFlags env_;
  std::string name_;
  std::optional<int64_t> steps_;
  std::optional<double> minutes_;
  std::optional<int64_t> eval_episodes_;
  bool workers_only_ = false;
  SettingFlags settings_;
  bool is_new_ = false;
  // Held while the run is asked for, so that a signal finds it either started or not.
  absl::Mutex starting_;
  std::optional<Client> client_of_run_;
};

}  // namespace

void AddTrain(Commands& commands) { commands.push_back(std::make_unique<Train>()); }

}  // namespace rlserve::cli
