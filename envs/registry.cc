#include "envs/registry.h"

namespace rlserve {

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

}  // namespace rlserve
