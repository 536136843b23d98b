#include <algorithm>
#include <filesystem>
#include <string>
#include <system_error>

#include "absl/strings/str_join.h"
#include "client/cli/command.h"
#include "client/cli/completion.h"
#include "client/cli/report.h"
#include "client/cli/session.h"
#include "core/suggest.h"
#include "rlserve/v1/agent_service.pb.h"
#include "rlserve/v1/env_service.pb.h"

namespace rlserve::cli {
namespace {

// The entry called `name`, or NOT_FOUND with a suggestion.
template <class Entry, class NameOf>
absl::StatusOr<Entry> Find(const google::protobuf::RepeatedPtrField<Entry>& entries, NameOf name_of,
                           const char* kind, const std::string& name) {
  std::vector<std::string> names;
  for (const Entry& entry : entries) {
    if (name_of(entry) == name) return entry;
    names.push_back(name_of(entry));
  }
  return absl::NotFoundError(
      absl::StrCat("there is no ", kind, " ", Quote(name), Suggest(name, names)));
}

std::string SettingsHelp(const google::protobuf::RepeatedPtrField<v1::SettingInfo>& settings) {
  std::string text;
  for (const v1::SettingInfo& setting : settings) {
    absl::StrAppend(
        &text, "  ", setting.name(), " = ", Json(setting.default_value()).text(), "\n",
        Paragraph(absl::StrCat(setting.description(), " Takes ", setting.accepts(), "."),
                  "      "));
  }
  return text;
}

std::string PassMark(const v1::EnvSpec& spec) {
  return spec.has_pass_mark() ? Rounded(spec.pass_mark()) : "-";
}

absl::Status ListEnvs(Session& session, const std::string& id) {
  ASSIGN_OR_RETURN(const auto listing, session.Call(v1::ListEnvsRequest()));
  if (id.empty()) {
    Table table;
    table.Add({"ID", "PASS MARK", "SUMMARY"});
    for (const auto& env : listing.envs()) {
      table.Add({env.spec().id(), PassMark(env.spec()), env.summary()});
    }
    session.Print(Json::Array(listing.envs()), table.ToString());
    return absl::OkStatus();
  }
  const auto id_of = [](const auto& env) { return env.spec().id(); };
  ASSIGN_OR_RETURN(const auto env, Find(listing.envs(), id_of, "environment", id));
  const v1::EnvSpec& spec = env.spec();
  Table table("  ");
  table.Add({"observations", SpaceText(spec.observation_space())});
  table.Add({"actions", SpaceText(spec.action_space()) + (spec.masked() ? ", masked" : "")});
  table.Add({"time limit",
             spec.max_episode_steps() > 0 ? Counted(spec.max_episode_steps(), "step") : "-"});
  table.Add({"pass mark", PassMark(spec)});
  session.Print(env, absl::StrCat(Paragraph(id + ": " + env.summary()), table.ToString(),
                                  env.options().empty() ? "" : "\nOptions, for --env-set:\n",
                                  SettingsHelp(env.options())));
  return absl::OkStatus();
}

absl::Status ListAlgorithms(Session& session, const std::string& name) {
  ASSIGN_OR_RETURN(const auto listing, session.Call(v1::ListAlgorithmsRequest()));
  if (name.empty()) {
    Table table;
    table.Add({"NAME", "SUMMARY"});
    for (const auto& entry : listing.algorithms()) table.Add({entry.name(), entry.summary()});
    session.Print(Json::Array(listing.algorithms()), table.ToString());
    return absl::OkStatus();
  }
  const auto name_of = [](const auto& entry) { return entry.name(); };
  ASSIGN_OR_RETURN(const auto entry, Find(listing.algorithms(), name_of, "algorithm", name));
  session.Print(entry, absl::StrCat(Paragraph(name + ": " + entry.summary()),
                                    "\nSettings, for --set and --config, with their defaults for "
                                    "discrete spaces:\n",
                                    SettingsHelp(entry.settings())));
  return absl::OkStatus();
}

// Says where it looked. To a server, a directory that it cannot read is an empty one.
absl::StatusOr<std::string> NoAgents(const Session& session) {
  if (session.remote()) return "There are no agents.\n";
  ASSIGN_OR_RETURN(const std::string state_dir, session.StateDir());
  std::error_code error;
  const std::filesystem::directory_iterator agents(state_dir + "/agents", error);
  if (error && error != std::errc::no_such_file_or_directory) {
    return NotNow("cannot read ", state_dir, ": ", error.message(),
                  "; choose another directory with --state-dir");
  }
  return absl::StrCat("There are no agents in ", state_dir, ".\n");
}

absl::Status ListAgents(Session& session) {
  ASSIGN_OR_RETURN(const auto listing, session.Call(v1::ListAgentsRequest()));
  Table table;
  table.Add({"NAME", "ALGORITHM", "ENV", "STEPS", "RETURN", ""});
  for (const v1::AgentInfo& agent : listing.agents()) {
    table.Add({agent.name(), agent.algorithm(), agent.env_id().empty() ? "-" : agent.env_id(),
               Grouped(agent.transitions()),
               agent.has_episode_return() ? Rounded(agent.episode_return()) : "-",
               agent.failure().message()});
  }
  std::string text = table.ToString();
  if (listing.agents().empty()) {
    ASSIGN_OR_RETURN(text, NoAgents(session));
  }
  session.Print(Json::Array(listing.agents()), text);
  return absl::OkStatus();
}

absl::Status ListRuns(Session& session) {
  ASSIGN_OR_RETURN(const auto listing, session.Call(v1::ListRunsRequest()));
  Json runs = Json::Array();
  Table table;
  table.Add({"AGENT", "ENV", "STATE", "STEPS", "TIME", "EVALUATION"});
  for (const v1::Run& run : listing.runs()) {
    runs.Append(ToJson(run));
    table.Add({run.agent().name(), run.env_id(), run.solved() ? "solved" : StateName(run.state()),
               Grouped(run.steps()), Elapsed(run.seconds()),
               run.evaluation().episodes() > 0 ? Rounded(run.evaluation().mean_return()) : "-"});
  }
  const char* none = session.remote() ? "There are no runs.\n"
                                      : "There are no runs; --server lists those of a server.\n";
  session.Print(runs, listing.runs().empty() ? none : table.ToString());
  return absl::OkStatus();
}

absl::Status ListLimits(const Session& session) {
  if (session.remote()) {
    return Invalid(
        "a running server shows its limits on its /metrics page; for the defaults, leave out "
        "--server and unset RLSERVE_SERVER");
  }
  Json limits = Json::Array();
  Table table;
  table.Add({"NAME", "VALUE", "MEANING"});
  for (const LimitInfo& info : AllLimits()) {
    const int64_t value = session.limits().*info.limit;
    limits.Append(Json::Object({{"name", info.name}, {"value", value}, {"meaning", info.meaning}}));
    table.Add({info.name, info.Format(static_cast<double>(value)), info.meaning});
  }
  session.Print(limits, table.ToString());
  return absl::OkStatus();
}

absl::Status ListMetrics(const Session& session) {
  Json metrics = Json::Array();
  Table table;
  table.Add({"NAME", "TYPE", "LABELS", "MEANING"});
  for (const MetricInfo& metric : session.metrics()) {
    metrics.Append(Json::Object({{"name", metric.name},
                                 {"type", metric.type},
                                 {"labels", Json::Array(metric.labels)},
                                 {"help", metric.help}}));
    table.Add({metric.name, metric.type, absl::StrJoin(metric.labels, ","), metric.help});
  }
  session.Print(metrics, table.ToString());
  return absl::OkStatus();
}

class List : public Command {
 public:
  Usage Describe() override {
    const std::vector<std::string> kinds = {"envs", "algorithms", "agents",
                                            "runs", "limits",     "metrics"};
    const auto offer_name = [this](const Session& session) {
      if (kind_ == "envs") return OfferEnvs(session);
      return kind_ == "algorithms" ? OfferAlgorithms(session) : Candidates();
    };
    const auto read_kind = [this, kinds](const std::string& text) {
      kind_ = text;
      if (std::ranges::count(kinds, text) > 0) return absl::OkStatus();
      return Invalid("cannot be ", Quote(text), Suggest(text, kinds));
    };
    return {
        .name = "list",
        .summary = "List the environments, algorithms, agents, runs, limits or metrics",
        .parameters =
            {
                {"KIND", "One of envs, algorithms, agents, runs, limits and metrics", read_kind,
                 Parameter::kRequired, OfferWords(kinds)},
                {"NAME", "An environment or algorithm, to explain its options or settings",
                 Text(name_), Parameter::kOptional, offer_name},
            },
        .examples = {"list algorithms dqn", "list envs", "list envs FrozenLake-v1",
                     "list runs --server 127.0.0.1:50051"},
    };
  }

  absl::Status Run(Session& session) override {
    if (kind_ == "envs") return ListEnvs(session, name_);
    if (kind_ == "algorithms") return ListAlgorithms(session, name_);
    if (kind_ == "limits" || kind_ == "metrics") {
      if (!name_.empty()) return Invalid("`list ", kind_, "` takes no name");
      return kind_ == "limits" ? ListLimits(session) : ListMetrics(session);
    }
    if (!name_.empty()) {
      return Invalid("`list ", kind_, "` takes no name; try `",
                     ShellLine({session.program(), "show", name_}), "`");
    }
    return kind_ == "agents" ? ListAgents(session) : ListRuns(session);
  }

 private:
  std::string kind_;
  std::string name_;
};

}  // namespace

void AddList(Commands& commands) { commands.push_back(std::make_unique<List>()); }

}  // namespace rlserve::cli
