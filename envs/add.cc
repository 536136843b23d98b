#include "envs/add.h"

#include "rlserve/v1/env_options.pb.h"

namespace rlserve {

void AddWithoutOptions(EnvRegistry& registry, EnvType type) {
  type.defaults = std::make_shared<const v1::NoOptions>();
  registry.Add(std::move(type));
}

}  // namespace rlserve
