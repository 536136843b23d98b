#include "envs/registry.h"

#include <algorithm>

#include "core/settings.h"
#include "envs/finite/mdp_builder.h"
#include "envs/finite/mdp_message.h"
#include "envs/games/game_env.h"
#include "envs/options.h"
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
  ASSIGN_OR_RETURN(std::shared_ptr<const Game> game, type.make_game(*choice.options, type.name));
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

EnvRegistry BuiltinEnvs() {
  EnvRegistry registry;
  RLSERVE_REGISTER(registry, RegisterCartPole);
  RLSERVE_REGISTER(registry, RegisterMountainCar);
  RLSERVE_REGISTER(registry, RegisterPendulum);
  RLSERVE_REGISTER(registry, RegisterAcrobot);
  RLSERVE_REGISTER(registry, RegisterFrozenLake);
  RLSERVE_REGISTER(registry, RegisterCliffWalking);
  RLSERVE_REGISTER(registry, RegisterTaxi);
  RLSERVE_REGISTER(registry, RegisterBlackjack);
  RLSERVE_REGISTER(registry, RegisterBandit);
  RLSERVE_REGISTER(registry, RegisterGridworlds);
  RLSERVE_REGISTER(registry, RegisterWindyGridworld);
  RLSERVE_REGISTER(registry, RegisterGambler);
  RLSERVE_REGISTER(registry, RegisterCarRental);
  RLSERVE_REGISTER(registry, RegisterRandomWalk);
  RLSERVE_REGISTER(registry, RegisterShortCorridor);
  RLSERVE_REGISTER(registry, RegisterMaximizationBias);
  RLSERVE_REGISTER(registry, RegisterAccessControl);
  RLSERVE_REGISTER(registry, RegisterInventory);
  RLSERVE_REGISTER(registry, RegisterCatch);
  RLSERVE_REGISTER(registry, RegisterTMaze);
  RLSERVE_REGISTER(registry, RegisterControlProblems);
  RLSERVE_REGISTER(registry, RegisterTicTacToe);
  RLSERVE_REGISTER(registry, RegisterConnectFour);
  RLSERVE_REGISTER(registry, RegisterGo);
  RLSERVE_REGISTER(registry, RegisterRockPaperScissors);
  RLSERVE_REGISTER(registry, RegisterKuhnPoker);
  RLSERVE_REGISTER(registry, RegisterLeducPoker);
  return registry;
}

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
  return type->make_game(*choice->options, type->name);
}

}  // namespace rlserve
