// Crossing ice with holes in it, as in Gymnasium.
#include <array>
#include <string>
#include <vector>

#include "core/random.h"
#include "core/settings.h"
#include "envs/finite/grid_table.h"
#include "envs/finite/mdp_builder.h"
#include "envs/finite/table.h"
#include "envs/registry.h"
#include "rlserve/v1/env_options.pb.h"

namespace rlserve {
namespace {

constexpr std::array<Heading, 4> kMoves = {{{0, -1}, {1, 0}, {0, 1}, {-1, 0}}};

bool CanCross(const GridMap& map) {
  std::string unvisited = map.letters;
  std::vector<int> frontier = {0};
  while (!frontier.empty()) {
    const int cell = frontier.back();
    frontier.pop_back();
    if (unvisited[cell] == 'G') return true;
    if (std::exchange(unvisited[cell], 'H') == 'H') continue;
    for (const Heading move : kMoves) frontier.push_back(map.After(cell, move));
  }
  return false;
}

GridMap RandomMap(uint32_t seed) {
  Random random(seed);
  GridMap map = {{8, 8}, std::string(64, 'F')};
  do {
    for (char& letter : map.letters) letter = random.Uniform() < 0.8 ? 'F' : 'H';
    map.letters.front() = 'S';
    map.letters.back() = 'G';
  } while (!CanCross(map));
  return map;
}

absl::StatusOr<GridMap> ChooseMap(const v1::FrozenLakeOptions& options) {
  std::vector<std::string> lines(options.desc().begin(), options.desc().end());
  if (lines.empty()) {
    if (!options.has_map_name()) return RandomMap(options.map_seed());
    if (options.map_name() == "4x4") {
      lines = {"SFFF", "FHFH", "FFFH", "HFFG"};
    } else if (options.map_name() == "8x8") {
      lines = {"SFFFFFFF", "FFFFFFFF", "FFFHFFFF", "FFFFFHFF",
               "FFFHFFFF", "FHHFFFHF", "FHFFHFHF", "FFFHFFFG"};
    } else {
      return Invalid("map_name is ", Quote(options.map_name()), ", but must be 4x4, 8x8 or null");
    }
  }
  return GridMap::Read(lines, "SFHG", "desc");
}

absl::StatusOr<std::shared_ptr<const Env>> MakeFrozenLake(const v1::FrozenLakeOptions& options,
                                                          EnvSpec spec) {
  if (options.reward_schedule_size() != 3) {
    return Invalid("reward_schedule needs three numbers: for the goal, a hole and anywhere else");
  }
  ASSIGN_OR_RETURN(const GridMap map, ChooseMap(options));
  const double ahead = options.is_slippery() ? options.success_rate() : 1;

  MdpBuilder builder(map.size(), kMoves.size());
  for (int cell = 0; cell < map.size(); ++cell) {
    if (map.letters[cell] == 'G' || map.letters[cell] == 'H') continue;
    if (map.letters[cell] == 'S') builder.AddStart(cell);
    for (int action = 0; action < kMoves.size(); ++action) {
      for (const auto [direction, probability] : Slips(action, ahead, (1 - ahead) / 2)) {
        const int next = map.After(cell, kMoves[direction]);
        const char letter = map.letters[next];
        const double reward = options.reward_schedule(letter == 'G' ? 0 : letter == 'H' ? 1 : 2);
        builder.Add(cell, action, {next, probability, reward});
      }
    }
  }
  EnvTable table = GridTable(std::move(builder).Build(), map, kMoves, {.floor = Rgb(0xbfe3f5)});
  table.shows_probability = true;
  return MakeTableEnv(std::move(spec), std::move(table));
}

}  // namespace

void RegisterFrozenLake(EnvRegistry& registry) {
  const auto small = Preset<v1::FrozenLakeOptions>(R"({
    "map_name": "4x4", "is_slippery": true, "success_rate": 0.3333333333333333,
    "reward_schedule": [1, 0, 0]})");
  AddEnv(registry,
         {.name = "FrozenLake-v1",
          .summary = "Cross a slippery lake of 4 by 4 without falling through",
          .max_episode_steps = 100,
          .pass_mark = 0.7},
         small, MakeFrozenLake);
  AddEnv(registry,
         {.name = "FrozenLake8x8-v1",
          .summary = "Cross a slippery lake of 8 by 8 without falling through",
          .max_episode_steps = 200,
          .pass_mark = 0.85},
         Preset(R"({"map_name": "8x8"})", small), MakeFrozenLake);
}

}  // namespace rlserve
