#include "agents/registry.h"

namespace rlserve {

AlgorithmRegistry BuiltinAlgorithms() {
  AlgorithmRegistry registry;
  RLSERVE_REGISTER(registry, RegisterDqn);
  return registry;
}

}  // namespace rlserve
