// Sutton and Barto, examples 6.2, 7.1 and 9.1. There is one action, so it is only for prediction.
// The first and last states are the ends.
#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "core/settings.h"
#include "envs/drawing/figures.h"
#include "envs/finite/mdp_builder.h"
#include "envs/finite/table.h"
#include "envs/registry.h"
#include "rlserve/v1/env_options.pb.h"

namespace rlserve {
namespace {

std::shared_ptr<const Env> MakeRandomWalk(const v1::RandomWalkOptions& options, EnvSpec spec) {
  const int right_end = options.states() + 1;
  MdpBuilder builder(right_end + 1, 1);
  builder.AddStart(right_end / 2);
  for (int state = 1; state < right_end; ++state) {
    for (int jump = -options.jump(); jump <= options.jump(); ++jump) {
      if (jump == 0) continue;
      Outcome outcome = {std::clamp(state + jump, 0, right_end), 0.5 / options.jump()};
      if (outcome.next_state == 0) outcome.reward = options.left_reward();
      if (outcome.next_state == right_end) outcome.reward = options.right_reward();
      builder.Add(state, 0, outcome);
    }
  }
  const Track track = {right_end + 1, "pays " + Brief(options.left_reward()),
                       "pays " + Brief(options.right_reward())};
  const auto draw = [track](int state) { return track.Draw(state, absl::StrCat("State ", state)); };
  return MakeTableEnv(std::move(spec), {.mdp = std::move(builder).Build(), .draw = draw});
}

}  // namespace

void RegisterRandomWalk(EnvRegistry& registry) {
  AddEnv(registry,
         {.name = "RandomWalk-v0", .summary = "Predict at which end a random walk will stop"},
         Preset<v1::RandomWalkOptions>(R"({"states": 5, "jump": 1, "right_reward": 1})"),
         MakeRandomWalk);
}

}  // namespace rlserve
