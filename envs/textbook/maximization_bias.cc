// Sutton and Barto, example 6.7. From A, action 0 goes left to B and action 1 ends the episode. B
// has many actions, all a little worse than nothing, and noisy enough that one of them looks good.
#include <algorithm>
#include <utility>
#include <vector>

#include "core/settings.h"
#include "envs/finite/mdp_builder.h"
#include "envs/finite/table.h"
#include "envs/registry.h"
#include "rlserve/v1/env_options.pb.h"

namespace rlserve {
namespace {

std::shared_ptr<const Env> MakeMaximizationBias(const v1::MaximizationBiasOptions& options,
                                                EnvSpec spec) {
  enum { kA, kB, kEnd, kStates };
  MdpBuilder builder(kStates, std::max(options.actions(), 2));
  builder.AddStart(kA);
  builder.Add(kA, 0, {kB});
  builder.Add(kA, 1, {kEnd});
  std::vector<double> noise = {0, 0};
  for (int action = 0; action < options.actions(); ++action) {
    builder.Add(kB, action, {kEnd, 1, options.mean()});
    noise.push_back(options.noise());
  }
  Mdp mdp = std::move(builder).Build();
  mdp.state_names = {"A", "B", "end"};
  return MakeTableEnv(std::move(spec), {.mdp = std::move(mdp), .reward_noise = std::move(noise)});
}

}  // namespace

void RegisterMaximizationBias(EnvRegistry& registry) {
  AddEnv(registry,
         {.name = "MaximizationBias-v0",
          .summary = "Resist many noisy actions whose best estimate flatters them"},
         Preset<v1::MaximizationBiasOptions>(R"({"actions": 10, "mean": -0.1, "noise": 1})"),
         MakeMaximizationBias);
}

}  // namespace rlserve
