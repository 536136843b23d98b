// The half of registry.h that makes what a client asks for.
#include <algorithm>

#include "core/settings.h"
#include "envs/finite/mdp_builder.h"
#include "envs/finite/mdp_message.h"
#include "envs/games/game_env.h"
#include "envs/options.h"
#include "envs/registry.h"
#include "envs/snapshot.h"
#include "rlserve/v1/env.pb.h"

namespace rlserve {
namespace {

using google::protobuf::Message;

// A registered environment with a client's options.
struct Choice {
  std::unique_ptr<Message> options;
  v1::SeatingOptions seating;  // Empty unless it is a game.
  int max_episode_steps = 0;
};

absl::StatusOr<Choice> Choose(const EnvType& type, google::protobuf::Struct given) {
  Choice choice = {std::unique_ptr<Message>(type.defaults->New())};
  choice.options->CopyFrom(*type.defaults);
  if (type.make_game) {
    choice.seating = DefaultSeating();
    RETURN_IF_ERROR(TakeOptions(given, choice.seating, *choice.options));
  }
  ASSIGN_OR_RETURN(choice.max_episode_steps,
                   OverlayEnvOptions(std::move(given), type.max_episode_steps, *choice.options));
  return choice;
}

// Its users size their buffers by the spec, so a slip in a new game's must not reach them.
absl::StatusOr<std::shared_ptr<const Game>> MakeCheckedGame(const EnvType& type,
                                                            const Message& options) {
  ASSIGN_OR_RETURN(std::shared_ptr<const Game> game, type.make_game(options, type.name));
  const GameSpec& spec = game->spec();
  const std::span<const Space::Leaf> leaves = spec.spaces.observation.leaves();
  if (leaves.size() != 1 || SizeOf(leaves[0].dtype) != 1) {
    return Invalid("a game's observation must be a MultiBinary or a Box of bytes, not ",
                   spec.spaces.observation.ToString());
  }
  if (spec.moves < 1 || spec.max_length < 1 || spec.spaces.action != Space::Discrete(spec.moves)) {
    return Invalid("a game's spec needs moves, max_length, and Discrete(moves) for its action");
  }
  return game;
}

absl::StatusOr<std::shared_ptr<const Env>> MakeRegisteredEnv(const EnvType& type,
                                                             const google::protobuf::Struct& given,
                                                             Allowance allowance,
                                                             const Opponents* opponents) {
  ASSIGN_OR_RETURN(const Choice choice, Choose(type, given));
  const std::string bytes = choice.options->SerializeAsString();
  const bool as_registered = choice.max_episode_steps == type.max_episode_steps &&
                             bytes == type.defaults->SerializeAsString();
  EnvSpec spec = {.id = type.name,
                  .max_episode_steps = choice.max_episode_steps,
                  .pass_mark = as_registered ? type.pass_mark : std::nullopt,
                  .options_checksum = Checksum(bytes + choice.seating.SerializeAsString()),
                  .allowance = allowance};
  if (!type.make_game) return type.make(*choice.options, std::move(spec));
  ASSIGN_OR_RETURN(std::shared_ptr<const Game> game, MakeCheckedGame(type, *choice.options));
  return MakeGameEnv(std::move(game), choice.seating, opponents, std::move(spec));
}

// Only a control problem's table can be larger than a request, and it is admitted before it is
// made.
absl::StatusOr<std::shared_ptr<const Env>> Admitted(absl::StatusOr<std::shared_ptr<const Env>> env,
                                                    Allowance allowance) {
  const std::shared_ptr<const FiniteModel> model = env.ok() ? (*env)->model() : nullptr;
  if (model != nullptr && model->mdp.control_grid == nullptr) {
    RETURN_IF_ERROR(
        AdmitOutcomes(0, static_cast<double>(model->mdp.next_states.size()), allowance));
  }
  return env;
}

}  // namespace

std::vector<v1::SettingInfo> DescribeOptions(const EnvType& type) {
  std::vector<v1::SettingInfo> options = DescribeSettings(*type.defaults);
  if (!type.make_game) return options;
  for (v1::SettingInfo& option : DescribeSettings(DefaultSeating())) {
    options.push_back(std::move(option));
  }
  return options;
}

absl::StatusOr<std::shared_ptr<const Env>> MakeEnv(const EnvRegistry& registry,
                                                   const v1::EnvConfig& config,
                                                   Allowance allowance) {
  if (config.has_mdp() != config.id().empty()) {
    return Invalid("an environment needs either an id or an mdp, and not both");
  }
  if (config.has_mdp()) return Admitted(MakeMdpEnv(config.mdp(), config.options()), allowance);
  ASSIGN_OR_RETURN(const EnvType* type, registry.Find(config.id()));
  auto env = MakeRegisteredEnv(*type, config.options(), allowance, registry.opponents);
  if (!env.ok()) return Annotate(env.status(), type->name);
  return Admitted(std::move(env), allowance);
}

bool SeatsAgent(const v1::EnvConfig& config, const std::string& agent) {
  const auto is_it = [&](const google::protobuf::Value& name) {
    return !agent.empty() && name.string_value() == agent;
  };
  const auto& fields = config.options().fields();
  return (fields.contains("agent") && is_it(fields.at("agent"))) ||
         (fields.contains("agents") &&
          std::ranges::any_of(fields.at("agents").list_value().values(), is_it));
}

absl::StatusOr<std::shared_ptr<const Game>> MakeGame(const EnvRegistry& registry,
                                                     const v1::EnvConfig& config) {
  if (config.id().empty()) return nullptr;
  ASSIGN_OR_RETURN(const EnvType* type, registry.Find(config.id()));
  if (!type->make_game) return nullptr;
  const absl::StatusOr<Choice> choice = Choose(*type, config.options());
  if (!choice.ok()) return Annotate(choice.status(), type->name);
  return MakeCheckedGame(*type, *choice->options);
}

}  // namespace rlserve
