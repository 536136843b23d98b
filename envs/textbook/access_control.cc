// The queue of Sutton and Barto, example 10.2. The state is how many servers are free, and the kind
// of customer at the head of the queue.
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "core/settings.h"
#include "envs/drawing/figures.h"
#include "envs/finite/mdp_builder.h"
#include "envs/finite/table.h"
#include "envs/registry.h"
#include "rlserve/v1/env_options.pb.h"

namespace rlserve {
namespace {

// Indexed by how many servers are busy, then by how many of them become free.
std::vector<std::vector<double>> Binomials(int servers, double probability) {
  std::vector<std::vector<double>> rows = {{1}};
  for (int busy = 1; busy <= servers; ++busy) {
    std::vector<double> row(busy + 1);
    for (int freed = 0; freed < busy; ++freed) {
      row[freed] += rows.back()[freed] * (1 - probability);
      row[freed + 1] += rows.back()[freed] * probability;
    }
    rows.push_back(std::move(row));
  }
  return rows;
}

absl::StatusOr<std::shared_ptr<const Env>> MakeAccessControl(
    const v1::AccessControlOptions& options, EnvSpec spec) {
  constexpr int kMaxKinds = 16;
  const int kinds = options.priorities_size();
  if (kinds < 1 || kinds > kMaxKinds) {
    return Invalid("priorities has ", kinds, " numbers, but needs 1 to ", kMaxKinds);
  }
  const int servers = options.servers();
  const auto binomials = Binomials(servers, options.free_probability());

  MdpBuilder builder((servers + 1) * kinds, 2);
  for (int state = 0; state < (servers + 1) * kinds; ++state) {
    const int free = state / kinds;
    if (free == servers) builder.AddStart(state);
    for (int accept = 0; accept <= (free > 0 ? 1 : 0); ++accept) {
      const double reward = accept == 1 ? options.priorities(state % kinds) : 0;
      int next = (free - accept) * kinds;
      for (const double probability : binomials[servers - free + accept]) {
        for (int kind = 0; kind < kinds; ++kind) {
          builder.Add(state, accept, {next++, probability / kinds, reward});
        }
      }
    }
  }
  Mdp mdp = std::move(builder).Build();
  mdp.action_names = {"reject", "accept"};
  const auto draw = [servers, kinds, pays = options.priorities()](int state) {
    const std::string customer = absl::StrCat("Pays ", Brief(pays[state % kinds]), ", kind");
    return DrawStocks({{"Busy servers", servers - state / kinds, servers},
                       {customer, state % kinds + 1, kinds, Stock::Token::kCoin, Color::kYellow}});
  };
  return MakeTableEnv(std::move(spec), {.mdp = std::move(mdp),
                                        .observations = PairedStates(servers + 1, kinds),
                                        .draw = draw,
                                        .map = MapPairs(Counting(servers + 1, "free servers"),
                                                        Counting(kinds, "kind of customer"))});
}

}  // namespace

void RegisterAccessControl(EnvRegistry& registry) {
  AddEnv(registry,
         {.name = "AccessControl-v0",
          .summary = "Give scarce servers to the customers who pay most, from an endless queue",
          .max_episode_steps = 1000},
         Preset<v1::AccessControlOptions>(
             R"({"servers": 10, "priorities": [1, 2, 4, 8], "free_probability": 0.06})"),
         MakeAccessControl);
}

}  // namespace rlserve
