#include "server/metrics/catalog.h"

#include <algorithm>
#include <limits>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "rlserve/v1/agent.pb.h"
#include "rlserve/v1/training_service.pb.h"
#include "server/hosting/quotas.h"
#include "server/metrics/counters.h"

namespace rlserve {
namespace {

using Samples = Metric::Samples;
using Value = std::optional<double>;

// As Prometheus has it, a counter's name ends in `_total`, and no other's does.
MetricInfo Info(const std::string& name, std::vector<std::string> labels, const std::string& help) {
  return {"rlserve_" + name, absl::EndsWith(name, "_total") ? "counter" : "gauge",
          std::move(labels), help};
}

Metric OfServer(const char* name, const char* help, Value (*read)(const Scrape&)) {
  return {Info(name, {}, help), [read](const Scrape& scrape, Samples& samples) {
            if (const Value value = read(scrape)) samples.push_back({{}, *value});
          }};
}

Metric OfCounter(const char* name, Counter Counters::* counter, const char* help) {
  return {Info(name, {}, help), [counter](const Scrape& scrape, Samples& samples) {
            samples.push_back({{}, static_cast<double>(scrape.counters.*counter)});
          }};
}

Metric OfStore(const char* name, Counter StoreCounters::* counter, const char* help) {
  return {Info(name, {}, help), [counter](const Scrape& scrape, Samples& samples) {
            samples.push_back({{}, static_cast<double>(scrape.counters.store.*counter)});
          }};
}

Metric OfEnv(const char* name, Counter EnvCounters::* counter, const char* help) {
  return {Info(name, {"env"}, help), [counter](const Scrape& scrape, Samples& samples) {
            scrape.counters.envs.ForEach([&](const std::string& id, const EnvCounters& env) {
              samples.push_back({{id}, static_cast<double>(env.*counter)});
            });
          }};
}

template <class Read>
Metric OfAgent(const std::string& name, Read read, const std::string& help) {
  return {Info(name, {"agent"}, help), [read](const Scrape& scrape, Samples& samples) {
            for (const v1::AgentInfo& agent : scrape.agents) {
              const Value value = std::invoke(read, agent);
              if (value) samples.push_back({{agent.name()}, *value});
            }
          }};
}

template <class Read>
Metric OfRun(const char* name, Read read, const char* help) {
  return {Info(name, {"agent"}, help), [read](const Scrape& scrape, Samples& samples) {
            for (const v1::Run& run : scrape.runs) {
              samples.push_back({{run.agent().name()}, static_cast<double>((run.*read)())});
            }
          }};
}

Metric OfKey(const std::string& name, const std::string& key, const char* help) {
  const auto read = [key](const v1::AgentInfo& agent) {
    const auto found = agent.statistics().find(key);
    return found == agent.statistics().end() ? Value() : found->second;
  };
  Metric metric = OfAgent(name, read, help);
  metric.statistic = key;
  return metric;
}

// `name` is the statistic's key, and then `_total` if it only grows.
Metric Statistic(const std::string& name, const char* help) {
  return OfKey("agent_" + name, std::string(absl::StripSuffix(name, "_total")), help);
}

// The statistics STEM_REASON.
Metric ByReason(const std::string& stem, const char* help) {
  const std::string start = stem + "_";
  const auto collect = [start](const Scrape& scrape, Samples& samples) {
    for (const v1::AgentInfo& agent : scrape.agents) {
      for (const auto& [key, value] : agent.statistics()) {
        if (!key.starts_with(start)) continue;
        samples.push_back({{agent.name(), key.substr(start.size())}, value});
      }
    }
  };
  return {Info("agent_" + stem + "_total", {"agent", "reason"}, help), collect, start};
}

void CollectCalls(const Scrape& scrape, Samples& samples) {
  scrape.counters.methods.ForEach([&](const std::string& method, const MethodCounters& counters) {
    for (size_t code = 0; code < counters.calls.size(); ++code) {
      if (code != 0 && counters.calls[code] == 0) continue;
      samples.push_back({{method, absl::StatusCodeToString(absl::StatusCode(code))},
                         static_cast<double>(counters.calls[code])});
    }
  });
}

void CollectDurations(const Scrape& scrape, Samples& samples) {
  scrape.counters.methods.ForEach([&](const std::string& method, const MethodCounters& counters) {
    Sample sample{{method}, 1e-9 * static_cast<double>(counters.nanoseconds)};
    for (size_t i = 0; const double bound : MethodCounters::kBounds) {
      sample.buckets.emplace_back(bound, counters.buckets[i++]);
    }
    sample.buckets.emplace_back(std::numeric_limits<double>::infinity(), counters.buckets.back());
    samples.push_back(std::move(sample));
  });
}

void CollectStreams(const Scrape& scrape, Samples& samples) {
  scrape.counters.methods.ForEach([&](const std::string& method, const MethodCounters& counters) {
    if (counters.streams) samples.push_back({{method}, static_cast<double>(counters.open_streams)});
  });
}

void CollectLimits(const Scrape& scrape, Samples& samples) {
  for (const LimitInfo& info : AllLimits()) {
    samples.push_back({{info.name}, static_cast<double>(scrape.quotas.limits.*info.limit)});
  }
}

void CollectAgents(const Scrape& scrape, Samples& samples) {
  for (const v1::AgentInfo& agent : scrape.agents) {
    samples.push_back({{agent.name(), agent.algorithm(), agent.env_id()}, 1});
  }
}

void CollectStates(const Scrape& scrape, Samples& samples) {
  for (const v1::Run& run : scrape.runs) {
    const std::string state = absl::AsciiStrToLower(v1::RunState_Name(run.state()));
    samples.push_back({{run.agent().name(), state.substr(state.rfind('_') + 1)}, 1});
  }
}

Value EpisodeReturn(const v1::AgentInfo& agent) {
  return agent.has_episode_return() ? agent.episode_return() : Value();
}

std::vector<Metric> Catalog() {
  using Agent = v1::AgentInfo;
  return {
      {Info("grpc_calls_total", {"method", "code"},
            "Calls answered or refused. Each request on StreamEnv, StreamAct, Interact and "
            "dm_env_rpc's "
            "Process counts as one."),
       CollectCalls},
      {{"rlserve_grpc_call_duration_seconds",
        "histogram",
        {"method"},
        "The time that the server spent on each of those."},
       CollectDurations},
      {Info("grpc_streams", {"method"}, "Open streams."), CollectStreams},
      {Info("limit", {"name"}, "The value of each limit."), CollectLimits},
      OfServer("calls", "Calls under way, other than streams and Act.",
               [](const Scrape& s) -> Value { return s.quotas.calls.used(); }),
      OfServer("computations", "Solves, evaluations, searches and exports that have their turn.",
               [](const Scrape& s) -> Value { return s.quotas.computations.used(); }),
      OfServer("memory_budget_bytes", "The memory that may be reserved.",
               [](const Scrape& s) -> Value { return s.quotas.limits.memory; }),
      OfServer("memory_reserved_bytes", "What agents, environments and calls have reserved.",
               [](const Scrape& s) -> Value { return s.quotas.memory.used(); }),
      OfServer("disk_size_bytes", "The size of the state directory's file system.",
               [](const Scrape& s) { return s.disk ? s.disk->capacity : Value(); }),
      OfServer("disk_free_bytes", "What the server may still write to that file system.",
               [](const Scrape& s) { return s.disk ? s.disk->available : Value(); }),

      OfCounter("saves_total", &Counters::saves, "Checkpoints written."),
      OfCounter("save_failures_total", &Counters::failed_saves, "Saves that failed."),
      OfStore("journal_bytes_total", &StoreCounters::journal_bytes, "Bytes written to journals."),
      OfStore("journal_syncs_total", &StoreCounters::journal_syncs, "Syncs of journals."),
      OfStore("journal_failures_total", &StoreCounters::journal_failures,
              "Writes and syncs of journals that failed, for which experience was refused."),
      OfStore("journal_relearned_entries_total", &StoreCounters::relearned_entries,
              "Entries read back when agents were loaded."),
      OfStore("damaged_files_total", &StoreCounters::damaged_files,
              "Files that were passed over when agents were loaded."),

      OfEnv("env_steps_total", &EnvCounters::steps, "Steps of clients' handles and of runs."),
      OfEnv("env_episodes_total", &EnvCounters::episodes,
            "Episodes of clients' handles and of runs."),
      OfCounter("env_handles", &Counters::env_handles,
                "Batches of environments that clients hold."),
      OfCounter("envs", &Counters::live_envs, "Environments in the batches that clients hold."),

      OfCounter("runs", &Counters::runs, "Training runs under way."),
      {Info("run_state", {"agent", "state"},
            "Always 1. The agent's latest run is training, evaluating, finished, stopped or "
            "failed."),
       CollectStates},
      OfRun("run_steps", &v1::Run::steps, "The steps that the latest run has taken."),
      OfRun("run_seconds", &v1::Run::seconds, "The time for which the latest run has trained."),

      {Info("agent_info", {"agent", "algorithm", "env"},
            "Always 1. It names an agent's algorithm and environment."),
       CollectAgents},
      OfAgent("agent_transitions_total", &Agent::transitions,
              "Transitions accepted, over the agent's life."),
      OfAgent("agent_episodes_total", &Agent::episodes, "Training episodes ended."),
      OfAgent("agent_updates_total", &Agent::updates, "Updates made by the learner."),
      OfAgent("agent_logged_steps_total", &Agent::logged_steps, "Steps of training on uploads."),
      OfAgent("agent_episode_return", EpisodeReturn,
              "The mean return of the last 100 training episodes."),
      OfAgent("agent_policy_version", &Agent::policy_version, "The policy's version."),
      OfAgent("agent_lanes", &Agent::lanes, "The lanes that streams and writers hold."),
      OfAgent("agent_journal_bytes", &Agent::journal_bytes, "What a restart would relearn."),
      OfAgent("agent_failed", &Agent::has_failure, "1 once the learner has diverged."),

      Statistic("loss", "The learner's recent loss, in its own units."),
      Statistic("policy_loss", "The policy's part of the loss, with any entropy bonus."),
      Statistic("value_loss", "The values' part of the loss."),
      Statistic("ownership_loss", "The loss in foretelling who will own each cell of the board."),
      Statistic("actor_loss", "What the actor of sac lowers, in the units of its critics."),
      Statistic("entropy", "The policy's, in nats. Near its least, exploration has stopped."),
      Statistic("epsilon", "The chance of a random action."),
      Statistic("temperature", "What a nat of entropy is worth, in the units of the rewards."),
      Statistic("learning_rate", "The present learning rate."),
      Statistic("average_reward", "The learned reward per step of a task that does not end."),
      Statistic("policy_divergence",
                "The estimated KL divergence from the last update's first policy, which "
                "max_divergence limits."),
      Statistic("clipped_share", "The share of the last update's ratios beyond clip_range."),
      Statistic("explained_variance", "Of the returns, by the critic; from -1 to 1."),
      Statistic("importance_weight",
                "The last update's mean weight. Well below 1, clients act on stale policies."),
      Statistic("replay_size", "The transitions or positions in replay."),
      Statistic("weights_version", "The version of a self-play agent's latest weights."),
      Statistic("versions", "The frozen versions in a league."),
      Statistic("rollouts_total", "Rollouts learned from."),
      Statistic("target_copies_total", "Copies made to the target network."),
      Statistic("exploiters_frozen_total", "Versions that a league's exploiters have left."),
      Statistic("members_replaced_total", "Members of a league that tuning has replaced."),
      Statistic("unused_games_total", "Workers' games that a league dropped without learning."),

      Statistic("validation_return", "The mean return in the latest validation."),
      Statistic("exact_return",
                "On a finite environment, the greedy policy's expected undiscounted return within "
                "the time limit, or 1,000 steps."),
      Statistic("exploring_return",
                "The exact return of an on-policy learner's exploring policy. Where states look "
                "alike, as in the short corridor, this is the score."),
      Statistic("greedy_value", "The greedy policy's discounted value from the start."),
      Statistic("optimal_value", "The best policy's discounted value from the start."),
      Statistic("optimality_gap", "The optimal value less the greedy value."),
      Statistic("value_error_max",
                "The largest error of a learned value, among the states that can be reached."),
      Statistic("value_error_mean_square",
                "The squared errors of the learned values, weighted by the time that the policy "
                "spends in each state."),
      Statistic("exploitability",
                "In a game with hidden information, that of the policy with which the agent takes "
                "a seat."),
      Statistic("greedy_exploitability",
                "That of the greedy policy, if the agent takes a seat with a mixed one."),
      Statistic("elo", "The rating of the latest rated version, with random play at 0."),
      Statistic("elo_low", "The lower end of the rating's 95% interval."),
      Statistic("elo_high", "The upper end of the rating's 95% interval."),

      Statistic("workers", "Workers heard from in the last 30 s."),
      Statistic("worker_games_total", "Workers' games that were stored."),
      Statistic("worker_transitions_total", "Workers' transitions that were stored."),
      ByReason("refused_games", "Workers' games that were refused."),
      ByReason("refused_transitions", "Workers' transitions that were refused."),
      Statistic("games_per_second", "Games from all sources, over the last 30 s."),
      Statistic("worker_transitions_per_second", "Workers' transitions, over the last 30 s."),
      Statistic("policy_lag",
                "The mean age, in versions, of the weights behind workers' results of the last "
                "30 s."),
  };
}

bool IsFree(const std::string& key) {
  const auto is_allowed = [](char c) { return absl::ascii_isalnum(c) || c == '_'; };
  const auto takes = [&, name = "rlserve_agent_" + key](const Metric& metric) {
    const std::string& shown = metric.statistic;
    return metric.info.name == name || shown == key ||
           (shown.ends_with('_') && key.starts_with(shown));
  };
  return std::ranges::all_of(key, is_allowed) && std::ranges::none_of(AllMetrics(), takes);
}

}  // namespace

const std::vector<Metric>& AllMetrics() {
  static const auto* const metrics = new std::vector<Metric>(Catalog());
  return *metrics;
}

std::vector<Metric> UnlistedMetrics(std::span<const v1::AgentInfo> agents) {
  std::set<std::string> keys;
  for (const v1::AgentInfo& agent : agents) {
    for (const auto& [key, value] : agent.statistics()) keys.insert(key);
  }
  std::vector<Metric> metrics;
  for (const std::string& key : keys) {
    if (IsFree(key)) metrics.push_back(OfKey("agent_" + key, key, "What the learner reports."));
  }
  return metrics;
}

}  // namespace rlserve
