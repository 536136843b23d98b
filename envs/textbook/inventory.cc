// One product with lost sales. The state is the stock in the morning, and the action is how many
// items to order. They arrive before the first customer.
#include <utility>

#include "core/settings.h"
#include "envs/drawing/figures.h"
#include "envs/finite/mdp_builder.h"
#include "envs/finite/table.h"
#include "envs/registry.h"
#include "envs/textbook/poisson.h"
#include "rlserve/v1/env_options.pb.h"

namespace rlserve {
namespace {

std::shared_ptr<const Env> MakeInventory(const v1::InventoryOptions& options, EnvSpec spec) {
  const int capacity = options.capacity();
  MdpBuilder builder(capacity + 1, capacity + 1);
  builder.AddStart(0);
  for (int stock = 0; stock <= capacity; ++stock) {
    for (int order = 0; stock + order <= capacity; ++order) {
      const double cost = order == 0 ? 0 : options.order_cost() + order * options.unit_cost();
      const std::vector<double> sales = CappedPoisson(options.demand(), stock + order);
      for (int sold = 0; sold <= stock + order; ++sold) {
        const int left = stock + order - sold;
        builder.Add(
            stock, order,
            {left, sales[sold], sold * options.price() - cost - left * options.holding_cost()});
      }
    }
  }
  const auto draw = [capacity](int stock) {
    return DrawStocks({{"In stock", stock, capacity, Stock::Token::kCrate, Color::kBrown}});
  };
  return MakeTableEnv(std::move(spec), {.mdp = std::move(builder).Build(),
                                        .draw = draw,
                                        .map = MapRow(Counting(capacity + 1, "stock"))});
}

}  // namespace

void RegisterInventory(EnvRegistry& registry) {
  AddEnv(registry,
         {.name = "Inventory-v0",
          .summary = "Order stock each day to meet a random demand",
          .max_episode_steps = 200},
         Preset<v1::InventoryOptions>(R"({
           "capacity": 20, "demand": 4, "price": 8, "unit_cost": 2, "order_cost": 10,
           "holding_cost": 0.5})"),
         MakeInventory);
}

}  // namespace rlserve
