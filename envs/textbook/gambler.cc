// Sutton and Barto, example 4.3. The state is the capital and the action is the stake. A stake of
// nothing is left out: undiscounted, it ties with the best one and never ends.
#include <algorithm>
#include <utility>

#include "core/settings.h"
#include "envs/drawing/figures.h"
#include "envs/finite/mdp_builder.h"
#include "envs/finite/table.h"
#include "envs/registry.h"
#include "rlserve/v1/env_options.pb.h"

namespace rlserve {
namespace {

std::shared_ptr<const Env> MakeGambler(const v1::GamblerOptions& options, EnvSpec spec) {
  const int goal = options.goal();
  const double heads = options.heads_probability();
  MdpBuilder builder(goal + 1, goal / 2);
  for (int capital = 1; capital < goal; ++capital) {
    for (int stake = 1; stake <= std::min(capital, goal - capital); ++stake) {
      builder.Add(capital, stake - 1, {capital + stake, heads, capital + stake == goal ? 1.0 : 0});
      builder.Add(capital, stake - 1, {capital - stake, 1 - heads});
    }
  }
  const auto draw = [goal](int capital) {
    return DrawStocks({{"Capital", capital, goal, Stock::Token::kCoin, Color::kYellow}});
  };
  return MakeTableEnv(std::move(spec), {.mdp = std::move(builder).Build(),
                                        .first_action = 1,
                                        .draw = draw,
                                        .map = MapRow(Counting(goal + 1, "capital"))});
}

}  // namespace

void RegisterGambler(EnvRegistry& registry) {
  AddEnv(registry, {.name = "Gambler-v0", .summary = "Bet on coin flips until rich or ruined"},
         Preset<v1::GamblerOptions>(R"({"goal": 100, "heads_probability": 0.4})"), MakeGambler);
}

}  // namespace rlserve
