// Sutton and Barto's example 6.6. As in Gymnasium's table, the goal and the cliff have outcomes,
// although no episode steps from them.
#include "envs/finite/grid_table.h"
#include "envs/finite/mdp_builder.h"
#include "envs/finite/table.h"
#include "envs/registry.h"
#include "rlserve/v1/env_options.pb.h"

namespace rlserve {
namespace {

std::shared_ptr<const Env> MakeCliffWalking(const v1::CliffWalkingOptions& options, EnvSpec spec) {
  const GridMap grid = {{4, 12}, std::string(36, '.') + "SCCCCCCCCCCG"};
  const int start = grid.Cell(3, 0);
  const int goal = grid.Cell(3, 11);
  const double ahead = options.is_slippery() ? 1.0 / 3 : 1;
  const double each_side = options.is_slippery() ? 1.0 / 3 : 0;

  MdpBuilder builder(grid.size(), kCompass.size());
  builder.AddStart(start);
  for (int cell = 0; cell < grid.size(); ++cell) {
    for (int action = 0; action < kCompass.size(); ++action) {
      for (const auto [direction, probability] : Slips(action, ahead, each_side)) {
        const int next = grid.After(cell, kCompass[direction]);
        const bool fell = grid.letters[next] == 'C';
        builder.Add(cell, action,
                    {fell ? start : next, probability, fell ? -100.0 : -1.0, next == goal});
      }
    }
  }
  EnvTable table = GridTable(std::move(builder).Build(), grid, kCompass);
  table.shows_probability = true;
  return MakeTableEnv(std::move(spec), std::move(table));
}

}  // namespace

void RegisterCliffWalking(EnvRegistry& registry) {
  AddEnv(registry, {.name = "CliffWalking-v1", .summary = "Walk along a cliff to the far corner"},
         v1::CliffWalkingOptions(), MakeCliffWalking);
}

}  // namespace rlserve
