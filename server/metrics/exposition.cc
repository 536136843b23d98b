#include "server/metrics/exposition.h"

#include <prometheus/metric_family.h>
#include <prometheus/text_serializer.h>

#include <limits>
#include <system_error>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "server/hosting/quotas.h"

namespace rlserve {
namespace {

using prometheus::ClientMetric;
using prometheus::MetricType;
using Labels = std::vector<ClientMetric::Label>;

class Families {
 public:
  ClientMetric& Add(const std::string& name, MetricType type, const std::string& help,
                    Labels labels) {
    prometheus::MetricFamily& family = families_[name];
    family.name = "rlserve_" + name;
    family.type = type;
    family.help = help;
    family.metric.emplace_back().label = std::move(labels);
    return family.metric.back();
  }
  void Count(const std::string& name, const std::string& help, Labels labels, double value) {
    Add(name + "_total", MetricType::Counter, help, std::move(labels)).counter.value = value;
  }
  void Gauge(const std::string& name, const std::string& help, Labels labels, double value) {
    Add(name, MetricType::Gauge, help, std::move(labels)).gauge.value = value;
  }

  std::string Render() && {
    std::vector<prometheus::MetricFamily> families;
    for (auto& [name, family] : families_) families.push_back(std::move(family));
    return prometheus::TextSerializer().Serialize(families);
  }

 private:
  std::map<std::string, prometheus::MetricFamily> families_;
};

void AddMethod(const std::string& method, const MethodCounters& counters, Families& families) {
  for (size_t code = 0; code < counters.calls.size(); ++code) {
    if (code != 0 && counters.calls[code] == 0) continue;
    families.Count("grpc_calls", "Calls answered, and requests on two-way streams.",
                   {{"method", method}, {"code", absl::StatusCodeToString(absl::StatusCode(code))}},
                   counters.calls[code]);
  }
  ClientMetric::Histogram& histogram =
      families
          .Add("grpc_call_duration_seconds", MetricType::Histogram,
               "The time that the server spent on a call.", {{"method", method}})
          .histogram;
  for (size_t i = 0; i < counters.buckets.size(); ++i) {
    histogram.sample_count += counters.buckets[i];
    histogram.bucket.push_back(
        {histogram.sample_count, i < MethodCounters::kBounds.size()
                                     ? MethodCounters::kBounds[i]
                                     : std::numeric_limits<double>::infinity()});
  }
  histogram.sample_sum = 1e-9 * static_cast<double>(counters.nanoseconds);
  if (counters.streams) {
    families.Gauge("grpc_streams", "Open streams.", {{"method", method}}, counters.open_streams);
  }
}

void AddStatistic(const std::string& name, double value, const Labels& labels, Families& families) {
  if (absl::string_view reason = name; absl::ConsumePrefix(&reason, "refused_games_")) {
    families.Count("agent_refused_games", "Workers' games that were refused.",
                   {labels[0], {"reason", std::string(reason)}}, value);
  } else if (absl::ConsumePrefix(&reason, "refused_transitions_")) {
    families.Count("agent_refused_transitions", "Workers' transitions that were refused.",
                   {labels[0], {"reason", std::string(reason)}}, value);
  } else if (name == "worker_transitions") {
    families.Count("agent_worker_transitions", "Workers' transitions that were stored.", labels,
                   value);
  } else if (name == "worker_games") {
    families.Count("agent_worker_games", "Workers' games that were stored.", labels, value);
  } else {
    families.Gauge("agent_" + name,
                   "The agent's latest " + absl::StrReplaceAll(name, {{"_", " "}}) + ".", labels,
                   value);
  }
}

void AddAgent(const v1::AgentInfo& agent, Families& families) {
  const Labels labels = {{"agent", agent.name()}};
  families.Gauge("agent_info", "Always 1: it names an agent's algorithm and environment.",
                 {labels[0], {"algorithm", agent.algorithm()}, {"env", agent.env_id()}}, 1);
  families.Count("agent_transitions", "Transitions accepted.", labels, agent.transitions());
  families.Count("agent_logged_steps", "Steps of training on logged data.", labels,
                 agent.logged_steps());
  families.Count("agent_episodes", "Training episodes ended.", labels, agent.episodes());
  families.Count("agent_updates", "Updates made by the learner.", labels, agent.updates());
  families.Gauge("agent_policy_version", "The policy's version.", labels, agent.policy_version());
  families.Gauge("agent_lanes", "Simulators that are feeding the agent.", labels, agent.lanes());
  families.Gauge("agent_journal_bytes", "The bytes that a restart would relearn.", labels,
                 agent.journal_bytes());
  families.Gauge("agent_failed", "1 if the learner has stopped.", labels, agent.has_failure());
  if (agent.has_episode_return()) {
    families.Gauge("agent_episode_return", "The mean return of the last 100 training episodes.",
                   labels, agent.episode_return());
  }
  for (const auto& [name, value] : agent.statistics()) AddStatistic(name, value, labels, families);
}

void AddRun(const v1::Run& run, Families& families) {
  const Labels labels = {{"agent", run.agent().name()}};
  const std::string state =
      absl::AsciiStrToLower(absl::StripPrefix(v1::RunState_Name(run.state()), "RUN_STATE_"));
  families.Gauge("run_state", "Always 1: it names the state of an agent's latest run.",
                 {labels[0], {"state", state}}, 1);
  families.Gauge("run_steps", "The steps that the run has taken.", labels, run.steps());
  families.Gauge("run_seconds", "The time for which the run has trained.", labels, run.seconds());
}

void AddDisk(const std::filesystem::path& state_dir, Families& families) {
  std::error_code error;
  std::filesystem::path folder = std::filesystem::absolute(state_dir, error);
  // The state directory is made with the first agent.
  while (!std::filesystem::exists(folder, error) && folder.has_relative_path()) {
    folder = folder.parent_path();
  }
  const std::filesystem::space_info space = std::filesystem::space(folder, error);
  if (error) return;
  families.Gauge("disk_size_bytes", "The size of the state directory's file system.", {},
                 space.capacity);
  families.Gauge("disk_free_bytes", "What the server may still write to it.", {}, space.available);
}

void AddQuotas(const Quotas& quotas, Families& families) {
  for (const LimitInfo& info : AllLimits()) {
    families.Gauge("limit", "The value of a limit.", {{"name", info.name}},
                   quotas.limits.*info.limit);
  }
  families.Gauge("memory_budget_bytes", "What may be reserved.", {}, quotas.limits.memory);
  families.Gauge("memory_reserved_bytes", "What agents, environments and calls have reserved.", {},
                 quotas.memory.used());
  families.Gauge("calls", "Calls under way, other than streams and Act.", {}, quotas.calls.used());
  families.Gauge("computations", "Solves, evaluations, searches and exports that have their turn.",
                 {}, quotas.computations.used());
}

}  // namespace

std::string RenderMetrics(const Counters& counters, const Quotas& quotas,
                          std::span<const v1::AgentInfo> agents, std::span<const v1::Run> runs,
                          const std::filesystem::path& state_dir) {
  Families families;
  counters.methods.ForEach([&](const std::string& method, const MethodCounters& calls) {
    AddMethod(method, calls, families);
  });
  counters.envs.ForEach([&](const std::string& id, const EnvCounters& env) {
    families.Count("env_steps", "Steps of hosted environments.", {{"env", id}}, env.steps);
    families.Count("env_episodes", "Episodes of hosted environments.", {{"env", id}}, env.episodes);
  });
  families.Gauge("env_handles", "Batches of environments that clients hold.", {},
                 counters.env_handles);
  families.Gauge("envs", "Environments in those batches.", {}, counters.live_envs);
  families.Gauge("runs", "Training runs under way.", {}, counters.runs);
  families.Count("saves", "Agents saved.", {}, counters.saves);
  families.Count("save_failures", "Saves that failed.", {}, counters.failed_saves);
  AddQuotas(quotas, families);
  const StoreCounters& store = counters.store;
  families.Count("journal_bytes", "Bytes written to journals.", {}, store.journal_bytes);
  families.Count("journal_syncs", "Syncs of journals.", {}, store.journal_syncs);
  families.Count("journal_failures", "Writes and syncs of journals that failed.", {},
                 store.journal_failures);
  families.Count("journal_relearned_entries", "Entries read back when agents were loaded.", {},
                 store.relearned_entries);
  families.Count("damaged_files", "Files that were passed over when agents were loaded.", {},
                 store.damaged_files);
  for (const v1::AgentInfo& agent : agents) AddAgent(agent, families);
  for (const v1::Run& run : runs) AddRun(run, families);
  AddDisk(state_dir, families);
  return std::move(families).Render();
}

}  // namespace rlserve
