// Sutton and Barto, example 6.5 and exercises 6.9 and 6.10.
#include <array>
#include <string>
#include <utility>
#include <vector>

#include "envs/finite/grid_table.h"
#include "envs/finite/mdp_builder.h"
#include "envs/finite/table.h"
#include "envs/registry.h"
#include "rlserve/v1/env_options.pb.h"

namespace rlserve {
namespace {

constexpr Grid kGrid = {7, 10};
constexpr int kStart = 30;
constexpr int kGoal = 37;
// Upward, by the column that a move leaves.
constexpr std::array<int, 10> kWind = {0, 0, 0, 1, 1, 1, 2, 2, 1, 0};

GridMap WindyMap() {
  GridMap map = {kGrid, std::string(kGrid.size(), '.')};
  map.letters[kStart] = 'S';
  map.letters[kGoal] = 'G';
  return map;
}

// An arrow for each cell by which it lifts.
void AddWind(Picture& picture, const Cells& cells) {
  for (int cell = 0; cell < kGrid.size(); ++cell) {
    const int wind = cell == kGoal ? 0 : kWind[cell % kGrid.columns];
    for (int arrow = 0; arrow < wind; ++arrow) {
      const double right = 0.28 * arrow - 0.14 * (wind - 1);
      picture.Arrow(cells.Center(cell, right, 0.22), cells.Center(cell, right, -0.22), 2.5,
                    Color::kBlue);
    }
  }
}

std::shared_ptr<const Env> MakeWindy(const v1::WindyGridworldOptions& options, EnvSpec spec) {
  std::vector<Heading> moves(kCompass.begin(), kCompass.end());
  std::vector<std::string> names = CompassNames();
  if (options.king_moves()) {
    moves.insert(moves.end(), {{-1, 1}, {1, 1}, {1, -1}, {-1, -1}});
    names.insert(names.end(), {"up-right", "down-right", "down-left", "up-left"});
  }
  if (options.can_stay()) {
    moves.emplace_back();
    names.emplace_back("stay");
  }

  MdpBuilder builder(kGrid.size(), static_cast<int>(moves.size()));
  builder.AddStart(kStart);
  for (int cell = 0; cell < kGrid.size(); ++cell) {
    if (cell == kGoal) continue;
    const int wind = kWind[cell % kGrid.columns];
    const int gust = options.stochastic_wind() && wind > 0 ? 1 : 0;
    for (int action = 0; action < moves.size(); ++action) {
      for (int lift = wind - gust; lift <= wind + gust; ++lift) {
        const int next = kGrid.After(cell, {moves[action].down - lift, moves[action].right});
        builder.Add(cell, action, {next, 1.0 / (2 * gust + 1), -1});
      }
    }
  }
  Mdp mdp = std::move(builder).Build();
  mdp.action_names = std::move(names);
  return MakeTableEnv(std::move(spec),
                      GridTable(std::move(mdp), WindyMap(), moves, {.decorate = AddWind}));
}

}  // namespace

void RegisterWindyGridworld(EnvRegistry& registry) {
  AddEnv(registry, {.name = "WindyGridworld-v0", .summary = "Walk to a goal through a crosswind"},
         v1::WindyGridworldOptions(), MakeWindy);
}

}  // namespace rlserve
