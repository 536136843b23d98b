// The commands that make one call about one agent.
#include <iostream>
#include <map>

#include "client/cli/command.h"
#include "client/cli/env_flags.h"
#include "client/cli/json_file.h"
#include "client/cli/mix_ups.h"
#include "client/cli/overrides.h"
#include "client/cli/ratings_report.h"
#include "client/cli/report.h"
#include "client/cli/session.h"
#include "core/suggest.h"
#include "rlserve/v1/agent_service.pb.h"
#include "rlserve/v1/self_play_service.pb.h"

namespace rlserve::cli {
namespace {

using google::protobuf::Struct;

std::string SettingsText(const char* heading, const Struct& settings) {
  if (settings.fields().empty()) return "";
  Table table("  ");
  for (const auto& [key, value] : std::map<std::string, google::protobuf::Value>(
           settings.fields().begin(), settings.fields().end())) {
    table.Add({key, Json(value).text()});
  }
  return absl::StrCat(heading, ":\n", table.ToString());
}

// Empty for an agent that is not rated. The rest of an agent is worth showing without them.
v1::GetRatingsResponse FetchRatings(Session& session, const std::string& name) {
  const auto response = session.Call(About<v1::GetRatingsRequest>(name));
  if (!response.ok() && !absl::IsFailedPrecondition(response.status())) {
    std::cerr << "rlserve: cannot read the ratings: " << response.status().message() << "\n";
  }
  return response.value_or(v1::GetRatingsResponse());
}

absl::Status ReadSpaces(const Struct& file, v1::CreateAgentRequest& request) {
  const std::vector<std::string> keys = {"observation_space", "action_space"};
  for (const auto& [key, value] : file.fields()) {
    if (key == keys[0] || key == "observationSpace") {
      RETURN_IF_ERROR(ReadJsonMessage(value, key, *request.mutable_observation_space()));
    } else if (key == keys[1] || key == "actionSpace") {
      RETURN_IF_ERROR(ReadJsonMessage(value, key, *request.mutable_action_space()));
    } else {
      return Invalid("unknown key ", Quote(key), Suggest(key, keys));
    }
  }
  if (!request.has_observation_space()) return Invalid(keys[0], " is missing");
  if (!request.has_action_space()) return Invalid(keys[1], " is missing");
  return absl::OkStatus();
}

class Create : public Command {
 public:
  Usage Describe() override {
    Usage usage = {
        .name = "create",
        .summary = "Make an agent for a simulator of your own to train",
        .parameters =
            {
                {"NAME", "The new agent's name", Text(name_), Parameter::kRequired},
                AlgorithmName(algorithm_),
                {"--spaces FILE.json", "What the agent sees and does", Text(spaces_)},
                env_.Name("--env ENV"),
                env_.Options(),
            },
        .notes =
            "Give --spaces or --env. The file holds two spaces in the JSON form of "
            R"(space.proto, such as {"observation_space": {"box": {"shape": [4]}}, )"
            R"("action_space": {"discrete": {"n": 2}}}.)",
        .examples = {"create depot dqn --spaces depot.json --set discount=0.9",
                     "create taxi q-learning --env Taxi-v4"},
    };
    settings_.Describe(usage.parameters, algorithm_);
    return usage;
  }

  absl::Status Run(Session& session) override {
    if (spaces_.empty() == env_.name.empty()) return Invalid("give either --spaces or --env");
    v1::CreateAgentRequest request;
    request.set_name(name_);
    request.set_algorithm(algorithm_);
    ASSIGN_OR_RETURN(*request.mutable_settings(), settings_.Read());
    if (spaces_.empty()) {
      ASSIGN_OR_RETURN(*request.mutable_env(), env_.Read());
    } else {
      if (!env_.assignments.empty()) return Invalid("--env-set goes with --env, not --spaces");
      ASSIGN_OR_RETURN(const Struct file, ReadJsonFile(spaces_));
      const absl::Status status = ReadSpaces(file, request);
      if (!status.ok()) return Annotate(status, spaces_);
    }
    const absl::StatusOr<v1::CreateAgentResponse> response = session.Call(request);
    if (!response.ok()) return ExplainMixUp(response.status(), request, session);
    const v1::AgentInfo& agent = response->agent();
    session.Print(agent, absl::StrCat("Created ", Quote(name_), ": ", algorithm_, ", which sees ",
                                      SpaceText(agent.observation_space()), " and chooses from ",
                                      SpaceText(agent.action_space()), ".\n"));
    return absl::OkStatus();
  }

 private:
  std::string name_;
  std::string algorithm_;
  std::string spaces_;
  EnvFlags env_;
  SettingFlags settings_;
};

class Show : public Command {
 public:
  Usage Describe() override {
    return {.name = "show",
            .summary = "Describe an agent: its spaces, progress, ratings and settings",
            .parameters = {AgentName(name_)},
            .examples = {"show taxi", "show taxi --json"}};
  }

  absl::Status Run(Session& session) override {
    ASSIGN_OR_RETURN(const auto response, session.Call(About<v1::GetAgentRequest>(name_)));
    const v1::AgentInfo& agent = response.agent();
    Table table("  ");
    if (agent.has_failure()) table.Add({"failure", agent.failure().message()});
    table.Add({"algorithm", agent.algorithm()});
    if (!agent.env_id().empty()) table.Add({"environment", agent.env_id()});
    table.Add({"observations", SpaceText(agent.observation_space())});
    table.Add({"actions", SpaceText(agent.action_space())});
    table.Add({"steps", Grouped(agent.transitions())});
    if (agent.logged_transitions() > 0) {
      table.Add(
          {"logged", absl::StrCat(Counted(agent.logged_transitions(), "transition"),
                                  ", trained on for ", Counted(agent.logged_steps(), "step"))});
    }
    table.Add({"episodes", Grouped(agent.episodes())});
    table.Add({"updates", Grouped(agent.updates())});
    table.Add({"parameters", Grouped(agent.parameters())});
    if (agent.has_episode_return()) table.Add({"training return", Rounded(agent.episode_return())});
    if (agent.has_best_policy_transitions()) {
      table.Add({"best policy", "from step " + Grouped(agent.best_policy_transitions())});
    }
    AddRows(agent.statistics(), table);
    const v1::GetRatingsResponse ratings = FetchRatings(session, name_);
    Json json = agent;
    if (!ratings.ratings().empty()) json.Add("ratings", Json::Array(ratings.ratings()));
    session.Print(json, absl::StrCat(agent.name(), "\n", table.ToString(), RatingsText(ratings),
                                     SettingsText("Settings", agent.settings()),
                                     SettingsText("Environment options", agent.env_options())));
    return absl::OkStatus();
  }

 private:
  std::string name_;
};

class Evaluate : public Command {
 public:
  Usage Describe() override {
    return {
        .name = "evaluate",
        .summary = "Score an agent on fresh episodes, without changing it",
        .parameters =
            {
                AgentName(name_),
                {"--episodes N", "How many to play (default: 100)", Whole(episodes_, 1, INT32_MAX)},
                {"--seed K", "Seeds the episodes (default: drawn)", Seed(seed_)},
                {"--explore", "Play the exploring policy, not the greedy one", Switch(explore_)},
                env_.Name("--env ENV"),
                env_.Options(),
            },
        .notes =
            "The environment is the agent's own unless --env names another with the same "
            "spaces. On a finite one, the agent is also graded against the exact answer.",
        .examples = {"evaluate taxi --episodes 1000",
                     "evaluate lake --env-set is_slippery=true --seed 1"},
    };
  }

  absl::Status Run(Session& session) override {
    auto request = About<v1::EvaluateRequest>(name_);
    request.set_episodes(static_cast<int32_t>(episodes_.value_or(0)));
    if (seed_) request.set_seed(*seed_);
    request.set_explore(explore_);
    if (!env_.name.empty()) {
      ASSIGN_OR_RETURN(*request.mutable_env(), env_.Read());
    } else if (!env_.assignments.empty()) {
      ASSIGN_OR_RETURN(const auto found, session.Call(About<v1::GetAgentRequest>(name_)));
      request.mutable_env()->set_id(found.agent().env_id());
      *request.mutable_env()->mutable_options() =
          Assign(env_.assignments, found.agent().env_options());
    }
    ASSIGN_OR_RETURN(const Client client, session.Connect());
    ASSIGN_OR_RETURN(const auto response, client.Call(request));
    Table table("  ");
    AddRows(response.evaluation(), table);
    session.Print(Json::Object({{"agent", name_},
                                {"eval_return", response.evaluation().mean_return()},
                                {"evaluation", response.evaluation()},
                                {"grade", ToJson(response.grade())}}),
                  absl::StrCat("The ", explore_ ? "exploring" : "greedy", " policy of ",
                               Quote(name_), ":\n", table.ToString(), GradeText(response.grade())));
    return absl::OkStatus();
  }

 private:
  std::string name_;
  std::optional<int64_t> episodes_;
  std::optional<uint64_t> seed_;
  bool explore_ = false;
  EnvFlags env_;
};

class Stop : public Command {
 public:
  Usage Describe() override {
    return {.name = "stop",
            .summary = "Stop an agent's run, and wait until the agent is saved",
            .parameters = {AgentName(name_)},
            .examples = {"stop taxi --server 127.0.0.1:50051"}};
  }

  absl::Status Run(Session& session) override {
    ASSIGN_OR_RETURN(const auto response, session.Call(About<v1::StopRunRequest>(name_)));
    session.Print(ToJson(response.run()), RunText(response.run()));
    return absl::OkStatus();
  }

 private:
  std::string name_;
};

class Delete : public Command {
 public:
  Usage Describe() override {
    return {.name = "delete",
            .summary = "Remove an agent and its files",
            .parameters = {AgentName(name_)},
            .examples = {"delete taxi"}};
  }

  absl::Status Run(Session& session) override {
    RETURN_IF_ERROR(session.Call(About<v1::DeleteAgentRequest>(name_)).status());
    session.Print(Json::Object({{"agent", name_}, {"deleted", true}}),
                  absl::StrCat("Deleted ", Quote(name_), ".\n"));
    return absl::OkStatus();
  }

 private:
  std::string name_;
};

}  // namespace

void AddAgentCommands(Commands& commands) {
  commands.push_back(std::make_unique<Create>());
  commands.push_back(std::make_unique<Show>());
  commands.push_back(std::make_unique<Evaluate>());
  commands.push_back(std::make_unique<Stop>());
  commands.push_back(std::make_unique<Delete>());
}

}  // namespace rlserve::cli
