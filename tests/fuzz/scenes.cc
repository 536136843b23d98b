#include "tests/fuzz/scenes.h"

#include <algorithm>
#include <map>

#include "absl/strings/escaping.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "agents/registry.h"
#include "core/settings.h"
#include "core/wire.h"
#include "envs/registry.h"
#include "google/protobuf/util/json_util.h"
#include "rlserve/v1/env.pb.h"
#include "tests/fuzz/target.h"

namespace rlserve::fuzz {
namespace {

using google::protobuf::Message;

// Whichever of these an algorithm has make it learn within a few steps, and cheaply.
constexpr const char* kSmallSettings[] = {
    R"({"seed": 1})",
    R"({"hidden": [4]})",
    R"({"replay_capacity": 24})",
    R"({"warmup_steps": 2})",
    R"({"batch_size": 4})",
    R"({"update_interval": 2})",
    R"({"updates_per_round": 1})",
    R"({"atoms": 5})",
    R"({"n_step": 3})",
    R"({"rollout_steps": 12})",
    R"({"lane_steps": 2})",
    R"({"epochs": 1})",
    R"({"num_envs": 2})",
    R"({"blocks": 1})",
    R"({"channels": 16})",
    R"({"simulations": 2})",
    R"({"games_per_round": 1})",
    R"({"min_window": 4})",
    R"({"samples_per_position": 0.5})",
    R"({"approximator": {"tilings": 2, "tiles": 2, "order": 1, "hidden": [4]}})",
};

// For each method, ways to call it, each a series of requests. The others are sent only a name.
const std::map<std::string, std::vector<std::vector<std::string>>>& Scripts() {
  static const std::map<std::string, std::vector<std::vector<std::string>>> scripts = {
      {"CreateAgent",
       {{R"({"name": "a", "algorithm": "$ALGORITHM", "settings": $SETTINGS, "env": $ENV})"},
        {R"({"name": "a", "algorithm": "$ALGORITHM", "settings": $SETTINGS, "existOk": true,
             "observationSpace": $OBSERVATION_SPACE, "actionSpace": $ACTION_SPACE})"},
        {R"({"name": "b", "algorithm": "$ALGORITHM", "settings": $SETTINGS, "env": $MDP})"},
        {R"({"name": "b", "algorithm": "$ALGORITHM", "settings": $SETTINGS,
             "actionSpace": {"multiDiscrete": {"nvec": [2, 3], "start": [-1, 0]}},
             "observationSpace": {"dict": {"entries": [{"key": "k", "space": {"tuple": {"spaces": [
               {"multiBinary": {"shape": [2]}}, {"box": {"shape": [2], "low": [0], "high": [9]}}
             ]}}}]}}})"}}},
      {"Act",
       {{R"({"agent": "a", "observations": $OBSERVATIONS})"},
        {R"({"agent": "a", "observations": $OBSERVATIONS, "masks": $MASKS, "greedy": true})"}}},
      {"StreamAct",
       {{R"({"act": {"agent": "a", "observations": $OBSERVATIONS}})",
         R"({"act": {"agent": "a", "observations": $OBSERVATIONS, "masks": $MASKS}})"}}},
      {"GetValues", {{R"({"agent": "a", "observations": $OBSERVATIONS, "distributions": true})"}}},
      {"SetValues",
       {{R"({"agent": "a", "observations": $OBSERVATIONS, "values": {"actionValues": $MASKS}})"},
        {R"({"agent": "a", "observations": $OBSERVATIONS, "values": {"stateValues": {"values": [1, 2]}}})"}}},
      {"Update",
       {{R"({"agent": "a", $ROWS, "nextActions": $ACTIONS, "writerId": "w", "sequence": $SEQUENCE, "lanes": [0, 7]})"},
        {R"({"agent": "a", $ROWS, "masks": $MASKS, "nextMasks": $MASKS})"},
        {R"({"agent": "a", "writerId": "w", "rewardDelay": 1, "lateRewards": [{"decisionId": 1, "reward": 1}]})"}}},
      {"Upload",
       {{R"({"agent": "a", "uploadId": "u", "rows": {$ROWS}})",
         R"({"rows": {$ROWS, "lanes": [1, 2]}, "commit": true})"},
        {R"({"agent": "a", "csv": "$CSV", "commit": true})"}}},
      {"Interact",
       {{R"({"open": {"agent": "a", "laneCount": 2}, $STARTS})", "{$STEP}", "{$STEP}"},
        {R"({"open": {"agent": "a", "laneCount": 2, "realTime": true}, $STARTS})", "{$STEP}"},
        {R"({"open": {"agent": "a", "laneCount": 2, "rewardDelay": 1}, $STARTS})", "{$STEP}",
         R"({$STEP, "extraRewards": [{"lane": 1, "reward": 1}], "terminated": {"values": [1, 0]}})"}}},
      {"CreateEnv", {{R"({"env": $ENV, "numEnvs": 2, "idleSeconds": 60})"}}},
      {"Reset",
       {{R"({"handle": "$HANDLE", "seed": 1})"},
        {R"({"handle": "$HANDLE", "seeds": [{"value": 1}, {}], "only": {"values": [1, 0]}})"},
        {R"({"handle": "$HANDLE", "options": {"low": -0.1, "high": 0.1}})"}}},
      {"Step", {{R"({"handle": "$HANDLE", "actions": $ACTIONS})"}}},
      {"StreamEnv",
       {{R"({"create": {"env": $ENV, "numEnvs": 2}})", R"({"reset": {"seed": 1}})",
         R"({"step": {"actions": $ACTIONS}})"},
        {R"({"create": {"env": $MDP}})", R"({"reset": {"seed": 1}})",
         R"({"step": {"actions": [{"values": [0]}]}})"}}},
      {"StartRun",
       {{R"({"agent": "a", "steps": 21, "evalEpisodes": 0})"},
        {R"({"agent": "a", "env": $ENV, "steps": 9, "evalEpisodes": 1, "numEnvs": 2})"},
        {R"({"agent": "a", "steps": 9, "logged": true})"},
        {R"({"agent": "a", "steps": 9, "evalEpisodes": 0, "workersOnly": true})"}}},
      {"Evaluate", {{R"({"agent": "a", "env": $ENV, "episodes": 2, "seed": 1})"}}},
      {"ReportValidation", {{R"({"agent": "a", "meanReturn": 1, "serveBest": true})"}}},
      {"Solve",
       {{R"({"env": $ENV, "discount": 0.9, "agent": "b"})"},
        {R"({"env": $MDP, "discount": 1, "horizon": 3, "stateDistribution": true})"},
        {R"({"env": $MDP, "policy": {"actions": {"values": [0, 1]}}, "tolerance": 1e-6})"},
        {R"({"discount": 0.9, "matrices": {"stateCount": 2, "entryCount": 3, "actions": [{
             "lengths": {"values": [2]}, "nextStates": {"values": [0, 1]},
             "probabilities": {"values": [0.5, 0.5]}}], "stateRewards": {"values": [1]}}})",
         R"({"matrices": {"actions": [{"lengths": {"values": [1]}, "nextStates": {"values": [0]},
             "probabilities": {"values": [1]}, "rewards": {"values": [-1]}}]}})"},
        {R"({"control": {"axes": [{"low": 0, "high": 1, "points": 5}], "controlCount": 1, "rate": 1,
             "drift": {"values": [1]}, "noise": {"values": [0.5]}, "reward": {"values": [1]}}})"}}},
      {"GetWork", {{R"({"agent": "a", "worker": "w"})"}}},
      {"SubmitGames", {{R"({"agent": "a", "worker": "w", "firstGame": $SEQUENCE, "games": [{
             "moves": [0, 3, 1, 4, 2], "opening": 4, "result": 1, "values": [1],
             "policies": [0, 0, 9, 0, 0, 1, 0, 0, 0]}]})"}}},
      {"GetRolloutWork", {{R"({"agent": "a", "worker": "w", "sequence": $SEQUENCE, "held": 1})"}}},
      {"SubmitRollouts",
       {{R"({"agent": "a", "worker": "w", "sequence": $SEQUENCE, "batches": [{$TRAJECTORIES}]})"},
        {R"({"agent": "a", "worker": "w", "sequence": $SEQUENCE, "continues": true, "batches": [
             {$TRAJECTORIES}, {$TRAJECTORIES, "masks": $LONG_MASKS, "finalMasks": $MASKS}]})"}}},
      {"UploadGames",
       {{R"({"agent": "a", "writer": "g", "sequence": $SEQUENCE, "games": [{"moves": [0, 3, 1, 4, 2], "result": 1}]})"}}},
      {"Search",
       {{R"({"agent": "a", "moves": [4], "simulations": 8})"},
        {R"({"env": $ENV, "moves": [4, 0], "simulations": 8})"}}},
  };
  return scripts;
}

std::string JsonOf(const Message& message) {
  std::string json;
  Demand(google::protobuf::util::MessageToJsonString(message, &json).ok(), "a message has JSON");
  return json;
}

std::string Tensor(int64_t width, int number, int rows = 2) {
  return absl::StrCat(R"({"values": [)", absl::StrJoin(std::vector(rows * width, number), ","),
                      "]}");
}

std::string Fill(const std::string& script, const Scene& scene, const std::string& handle,
                 int sequence) {
  const std::string whole = absl::StrReplaceAll(
      script,
      {{"$ROWS",
        R"("observations": $OBSERVATIONS, "actions": $ACTIONS, "rewards": {"values": [1, -1]},
                    "nextObservations": $OBSERVATIONS, "terminated": {"values": [0, 1]},
                    "behaviorProbabilities": {"values": [0.5, 0.5]})"},
       {"$TRAJECTORIES",
        R"("laneCount": 2, "steps": 1, "observations": $LONG_OBSERVATIONS, "actions": $ACTIONS,
           "behaviorProbabilities": [0.5, 0.5], "rewards": {"values": [1, -1]},
           "terminated": {"values": [1, 0]}, "truncated": {"values": [0, 1]},
           "finalObservations": $OBSERVATIONS)"},
       {"$STARTS", R"("observations": $OBSERVATIONS, "starts": {"values": [1, 1]})"},
       {"$STEP",
        R"("observations": $OBSERVATIONS, "rewards": {"values": [1, 0]}, "lanes": [1, 0])"}});
  return absl::StrReplaceAll(
      whole,
      {{"$ALGORITHM", scene.algorithm},
       {"$SETTINGS", JsonOf(scene.settings)},
       {"$ENV",
        absl::StrCat(R"({"id": ")", scene.env, R"(", "options": )", JsonOf(scene.options), "}")},
       {"$MDP", R"({"mdp": {"stateCount": 2, "actionCount": 2, "stateNames": ["a", "b"],
                    "states": {"values": [0, 0, 1]}, "actions": {"values": [0, 0, 1]},
                    "nextStates": {"values": [0, 1, 0]}, "probabilities": {"values": [0.5, 0.5, 1]},
                    "rewards": {"values": [1, 0, -1]}, "terminated": {"values": [0, 0, 1]}}})"},
       {"$CSV",
        absl::Base64Escape(
            "observation,action,reward,next_observation,terminated\n0,0,1,1,no\n1,1,0,0,yes\n")},
       {"$OBSERVATION_SPACE", JsonOf(SpaceToProto(scene.spaces.observation))},
       {"$ACTION_SPACE", JsonOf(SpaceToProto(scene.spaces.action))},
       {"$OBSERVATIONS", "[" + Tensor(scene.spaces.observation.size(), 0) + "]"},
       {"$ACTIONS", "[" + Tensor(scene.spaces.action.size(), 0) + "]"},
       {"$MASKS", Tensor(scene.spaces.action.mask_width(), 1)},
       {"$LONG_OBSERVATIONS", "[" + Tensor(scene.spaces.observation.size(), 0, 4) + "]"},
       {"$LONG_MASKS", Tensor(scene.spaces.action.mask_width(), 1, 4)},
       {"$HANDLE", handle},
       {"$SEQUENCE", absl::StrCat(sequence)}});
}

// Null if the algorithm does not take the environment.
std::unique_ptr<Message> SmallSettings(const Algorithm& algorithm, const LearnerContext& context) {
  std::unique_ptr<Message> settings = algorithm.defaults(context.spaces);
  if (!algorithm.make(*settings, context).ok()) return nullptr;
  for (const char* change : kSmallSettings) {
    std::unique_ptr<Message> changed(settings->New());
    changed->CopyFrom(*settings);
    if (OverlayJson(change, *changed).ok() && algorithm.make(*changed, context).ok())
      settings = std::move(changed);
  }
  return settings;
}

}  // namespace

std::vector<Scene> AllScenes() {
  const EnvRegistry envs = BuiltinEnvs();
  const AlgorithmRegistry algorithms = BuiltinAlgorithms();
  std::vector<Scene> scenes;
  for (const char* id :
       {"FrozenLake-v1", "MountainCar-v0", "Pendulum-v1", "Catch-v0", "TicTacToe-v0"}) {
    v1::EnvConfig config;
    config.set_id(id);
    google::protobuf::Struct options = ToStruct(*Demand(envs.Find(id))->defaults);
    const LearnerContext context = {.spaces = Demand(MakeEnv(envs, config))->spec().spaces,
                                    .game = Demand(MakeGame(envs, config))};
    if (context.game == nullptr)
      (*options.mutable_fields())["max_episode_steps"].set_number_value(7);
    for (const Algorithm& algorithm : algorithms.entries()) {
      if (const std::unique_ptr<Message> settings = SmallSettings(algorithm, context)) {
        scenes.push_back({algorithm.name, ToStruct(*settings), id, options, context.spaces});
      }
    }
  }
  return scenes;
}

std::vector<const Method*> AllMethods() {
  std::vector<const Method*> methods;
  for (const char* name : {"Env", "Agent", "Training", "Planning", "SelfPlay", "Rollout"}) {
    const auto* service = google::protobuf::DescriptorPool::generated_pool()->FindServiceByName(
        absl::StrCat("rlserve.v1.", name, "Service"));
    for (int i = 0; i < service->method_count(); ++i) methods.push_back(service->method(i));
  }
  return methods;
}

const Method& MethodNamed(const std::string& name) {
  const std::vector<const Method*> methods = AllMethods();
  return **std::ranges::find_if(methods,
                                [&](const Method* method) { return method->name() == name; });
}

Messages RequestsFor(const Method& method, const Scene& scene, Choices& choices,
                     const std::string& handle, int sequence) {
  const auto ways = Scripts().find(std::string(method.name()));
  const std::vector<std::string> only_names = {R"({"agent": "a", "handle": "$HANDLE"})"};
  google::protobuf::util::JsonParseOptions options;
  options.ignore_unknown_fields = ways == Scripts().end();
  Messages requests;
  for (const std::string& script :
       ways == Scripts().end() ? only_names : choices.From(ways->second)) {
    Message& request = *requests.emplace_back(NewMessage(*method.input_type()));
    const auto parsed = google::protobuf::util::JsonStringToMessage(
        Fill(script, scene, handle, sequence), &request, options);
    Demand(parsed.ok(), absl::StrCat("this is a request: ", script, parsed.ToString()));
  }
  return requests;
}

std::unique_ptr<Message> NewMessage(const google::protobuf::Descriptor& type) {
  return std::unique_ptr<Message>(
      google::protobuf::MessageFactory::generated_factory()->GetPrototype(&type)->New());
}

}  // namespace rlserve::fuzz
