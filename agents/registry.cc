#include "agents/registry.h"

namespace rlserve {

AlgorithmRegistry BuiltinAlgorithms() {
  AlgorithmRegistry registry;
  RLSERVE_REGISTER(registry, RegisterDqn);
  RLSERVE_REGISTER(registry, RegisterSac);
  RLSERVE_REGISTER(registry, RegisterOnPolicy);
  RLSERVE_REGISTER(registry, RegisterAlphaZero);
  RLSERVE_REGISTER(registry, RegisterLeague);
  RLSERVE_REGISTER(registry, RegisterTemporalDifference);
  RLSERVE_REGISTER(registry, RegisterLstd);
  RLSERVE_REGISTER(registry, RegisterMonteCarlo);
  RLSERVE_REGISTER(registry, RegisterBandits);
  RLSERVE_REGISTER(registry, RegisterPolicyGradient);
  RLSERVE_REGISTER(registry, RegisterSolution);
  return registry;
}

}  // namespace rlserve
