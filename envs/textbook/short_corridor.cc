// Sutton and Barto, example 13.1. All states look alike and the second reverses the actions, so the
// best policy is a random one.
#include <algorithm>
#include <array>
#include <utility>

#include "envs/finite/grid_table.h"
#include "envs/finite/mdp_builder.h"
#include "envs/finite/table.h"
#include "envs/registry.h"
#include "rlserve/v1/env_options.pb.h"

namespace rlserve {
namespace {

constexpr int kSwitched = 1;
constexpr std::array<Heading, 2> kMoves = {{{0, -1}, {0, 1}}};

void MarkSwitched(Picture& picture, const Cells& cells) {
  picture.Text(cells.Center(kSwitched, 0, 0.38), "reversed", 15, Color::kRed);
}

std::shared_ptr<const Env> MakeShortCorridor(const v1::NoOptions&, EnvSpec spec) {
  constexpr int kGoal = 3;
  MdpBuilder builder(kGoal + 1, 2);
  builder.AddStart(0);
  for (int state = 0; state < kGoal; ++state) {
    const int right = state == kSwitched ? -1 : 1;
    builder.Add(state, 0, {std::max(state - right, 0), 1, -1});
    builder.Add(state, 1, {state + right, 1, -1});
  }
  Mdp mdp = std::move(builder).Build();
  mdp.action_names = {"left", "right"};
  const GridMap map = {{1, kGoal + 1}, "S..G"};
  EnvTable table = GridTable(std::move(mdp), map, kMoves, {.decorate = MarkSwitched});
  table.observations = Batch(Space::Discrete(1), kGoal + 1);
  return MakeTableEnv(std::move(spec), std::move(table));
}

}  // namespace

void RegisterShortCorridor(EnvRegistry& registry) {
  AddEnv(registry,
         {.name = "ShortCorridor-v0",
          .summary = "Cross three cells that look alike, one of which reverses left and right",
          .max_episode_steps = 1000},
         v1::NoOptions(), MakeShortCorridor);
}

}  // namespace rlserve
