#include "envs/registry.h"

#include "envs/finite/mdp_builder.h"
#include "envs/finite/mdp_message.h"
#include "envs/options.h"
#include "envs/snapshot.h"
#include "rlserve/v1/env.pb.h"

namespace rlserve {
namespace {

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
  RLSERVE_REGISTER(registry, RegisterControlProblems);
  return registry;
}

absl::StatusOr<std::shared_ptr<const Env>> MakeEnv(const EnvRegistry& registry,
                                                   const v1::EnvConfig& config,
                                                   Allowance allowance) {
  if (config.has_mdp() != config.id().empty()) {
    return Invalid("an environment needs either an id or an mdp, and not both");
  }
  if (config.has_mdp()) return Admitted(MakeMdpEnv(config.mdp(), config.options()), allowance);

  ASSIGN_OR_RETURN(const EnvType* type, registry.Find(config.id()));
  const std::unique_ptr<google::protobuf::Message> options(type->defaults->New());
  options->CopyFrom(*type->defaults);
  const absl::StatusOr<int> steps =
      OverlayEnvOptions(config.options(), type->max_episode_steps, *options);
  if (!steps.ok()) return Annotate(steps.status(), type->name);

  const std::string bytes = options->SerializeAsString();
  const bool as_registered =
      *steps == type->max_episode_steps && bytes == type->defaults->SerializeAsString();
  auto env = type->make(*options, {.id = type->name,
                                   .max_episode_steps = *steps,
                                   .pass_mark = as_registered ? type->pass_mark : std::nullopt,
                                   .options_checksum = Checksum(bytes),
                                   .allowance = allowance});
  if (!env.ok()) return Annotate(env.status(), type->name);
  return Admitted(std::move(env), allowance);
}

absl::StatusOr<std::shared_ptr<const Game>> MakeGame(const EnvRegistry& /*registry*/,
                                                     const v1::EnvConfig& /*config*/) {
  return nullptr;
}

}  // namespace rlserve
