// The environments that can be asked for by id.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "core/registry.h"
#include "envs/env.h"

namespace google::protobuf {
class Message;
}

namespace rlserve {
namespace v1 {
class EnvConfig;
class SettingInfo;
}  // namespace v1

class Game;
class Opponents;

struct EnvType {
  static constexpr char kKind[] = "environment";

  std::string name;
  std::string summary;
  int max_episode_steps = 0;
  std::optional<double> pass_mark;
  // Its options message, holding the defaults.
  std::shared_ptr<const google::protobuf::Message> defaults;
  // `spec` comes with the id, the time limit and the pass mark; this adds the rest.
  std::function<absl::StatusOr<std::shared_ptr<const Env>>(const google::protobuf::Message& options,
                                                           EnvSpec spec)>
      make;
  // A game has this instead.
  std::function<absl::StatusOr<std::shared_ptr<const Game>>(
      const google::protobuf::Message& options, std::string id)>
      make_game;
};

struct EnvRegistry : Registry<EnvType> {
  // Without them, a game can be stepped only against the random player.
  const Opponents* opponents = nullptr;
};

// Completes `type` and adds it. `make` takes `(const Options&, EnvSpec)`.
template <class Options, class Make>
void AddEnv(EnvRegistry& registry, EnvType type, Options defaults, Make make) {
  type.defaults = std::make_shared<const Options>(std::move(defaults));
  type.make = [make](const google::protobuf::Message& options, EnvSpec spec) {
    return make(static_cast<const Options&>(options), std::move(spec));
  };
  registry.Add(std::move(type));
}

// The same for a game. `make` takes `(const Options&, std::string id)`.
template <class Options, class Make>
void AddGame(EnvRegistry& registry, EnvType type, Options defaults, Make make) {
  type.defaults = std::make_shared<const Options>(std::move(defaults));
  type.make_game = [make](const google::protobuf::Message& options, std::string id) {
    return make(static_cast<const Options&>(options), std::move(id));
  };
  registry.Add(std::move(type));
}

EnvRegistry BuiltinEnvs();

// Its own options and, for a game, those that say who plays.
std::vector<v1::SettingInfo> DescribeOptions(const EnvType& type);

// The environment that a client asks for: a registered one, or an MDP of its own. A pass mark
// belongs to the registered problem, so changing any option drops it. A game's opponent is fixed
// here, which may wait for an agent, so hold no agent's lock.
absl::StatusOr<std::shared_ptr<const Env>> MakeEnv(const EnvRegistry& registry,
                                                   const v1::EnvConfig& config,
                                                   Allowance allowance = {});

// Whether that environment gives a seat to the agent.
bool SeatsAgent(const v1::EnvConfig& config, const std::string& agent);

// The game behind that environment, or null if it is not one. It seats no opponent.
absl::StatusOr<std::shared_ptr<const Game>> MakeGame(const EnvRegistry& registry,
                                                     const v1::EnvConfig& config);

}  // namespace rlserve
