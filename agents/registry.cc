#include "agents/registry.h"

namespace rlserve {

AlgorithmRegistry BuiltinAlgorithms() {
  AlgorithmRegistry registry;
  return registry;
}

}  // namespace rlserve
