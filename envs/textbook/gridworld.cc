// The gridworlds of Sutton and Barto, and one from a map. The actions are up, right, down and left.
#include <array>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "core/settings.h"
#include "envs/finite/grid_table.h"
#include "envs/finite/mdp_builder.h"
#include "envs/finite/table.h"
#include "envs/registry.h"
#include "rlserve/v1/env_options.pb.h"

namespace rlserve {
namespace {

std::shared_ptr<const Env> Finish(EnvSpec spec, MdpBuilder builder, const GridMap& map,
                                  const Scenery& scenery = {}) {
  Mdp mdp = std::move(builder).Build();
  mdp.action_names = CompassNames();
  return MakeTableEnv(std::move(spec), GridTable(std::move(mdp), map, kCompass, scenery));
}

// Example 4.1.
std::shared_ptr<const Env> MakeCorners(const v1::NoOptions&, EnvSpec spec) {
  const GridMap grid = {{4, 4}, "G..............G"};
  MdpBuilder builder(grid.size(), kCompass.size());
  for (int cell = 1; cell < grid.size() - 1; ++cell) {
    for (int action = 0; action < kCompass.size(); ++action) {
      builder.Add(cell, action, {grid.After(cell, kCompass[action]), 1, -1});
    }
  }
  return Finish(std::move(spec), std::move(builder), grid);
}

// Example 3.5. Every action in `from` goes to `to`.
struct Jump {
  int from;
  int to;
  double reward;
};
constexpr std::array<Jump, 2> kJumps = {{{1, 21, 10}, {3, 13, 5}}};

void AddJumps(Picture& picture, const Cells& cells) {
  for (const auto [from, to, reward] : kJumps) {
    cells.Fill(picture, from, Color::kGreen);
    picture.Text(cells.Center(from), absl::StrCat("+", reward), cells.side() / 3, Color::kWhite);
    picture.Arrow(cells.Center(from, 0, 0.45), cells.Center(to), 5, Color::kGreen);
  }
}

std::shared_ptr<const Env> MakeJumps(const v1::NoOptions&, EnvSpec spec) {
  const GridMap grid = {{5, 5}, std::string(25, '.')};
  MdpBuilder builder(grid.size(), kCompass.size());
  for (int cell = 0; cell < grid.size(); ++cell) {
    for (int action = 0; action < kCompass.size(); ++action) {
      const int next = grid.After(cell, kCompass[action]);
      Outcome outcome = {next, 1, next == cell ? -1.0 : 0.0};
      for (const Jump& jump : kJumps) {
        if (cell == jump.from) outcome = {jump.to, 1, jump.reward};
      }
      builder.Add(cell, action, outcome);
    }
  }
  return Finish(std::move(spec), std::move(builder), grid, {.decorate = AddJumps});
}

absl::StatusOr<std::shared_ptr<const Env>> MakeMapped(const v1::GridworldOptions& options,
                                                      EnvSpec spec) {
  const std::vector<std::string> lines(options.map().begin(), options.map().end());
  ASSIGN_OR_RETURN(const GridMap map, GridMap::Read(lines, ".#SGH", "map"));
  MdpBuilder builder(map.size(), kCompass.size());
  for (int cell = 0; cell < map.size(); ++cell) {
    if (map.letters[cell] != '.' && map.letters[cell] != 'S') continue;
    if (map.letters[cell] == 'S') builder.AddStart(cell);
    for (int action = 0; action < kCompass.size(); ++action) {
      for (const auto [direction, probability] :
           Slips(action, 1 - options.slip(), options.slip() / 2)) {
        const int next = map.After(cell, kCompass[direction]);
        double reward = options.step_reward();
        if (map.letters[next] == 'G') reward += options.goal_reward();
        if (map.letters[next] == 'H') reward += options.hole_reward();
        builder.Add(cell, action, {map.letters[next] == '#' ? cell : next, probability, reward});
      }
    }
  }
  return Finish(std::move(spec), std::move(builder), map);
}

}  // namespace

void RegisterGridworlds(EnvRegistry& registry) {
  AddEnv(registry,
         {.name = "Gridworld4x4-v0", .summary = "Walk to the top left or bottom right corner"},
         v1::NoOptions(), MakeCorners);
  AddEnv(registry,
         {.name = "Gridworld5x5-v0",
          .summary = "Keep returning to two cells that pay and throw you across the grid",
          .max_episode_steps = 200},
         v1::NoOptions(), MakeJumps);
  // The default map is the maze of example 8.1.
  AddEnv(registry,
         {.name = "Gridworld-v0",
          .summary = "Walk to a goal on a map of your own",
          .max_episode_steps = 1000},
         Preset<v1::GridworldOptions>(R"({
           "map": [".......#G",
                   "..#....#.",
                   "S.#....#.",
                   "..#......",
                   ".....#...",
                   "........."],
           "step_reward": -1, "hole_reward": -100})"),
         MakeMapped);
}

}  // namespace rlserve
