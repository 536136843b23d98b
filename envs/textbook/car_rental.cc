// Sutton and Barto, example 4.2 and exercise 4.7. The state is the cars at each location at the end
// of a day, and the action is how many go from the first to the second overnight.
#include <algorithm>
#include <utility>
#include <vector>

#include "core/settings.h"
#include "envs/drawing/figures.h"
#include "envs/finite/mdp_builder.h"
#include "envs/finite/table.h"
#include "envs/registry.h"
#include "envs/textbook/poisson.h"
#include "rlserve/v1/env_options.pb.h"

namespace rlserve {
namespace {

// One way for a location's day to end.
struct Evening {
  double probability = 0;
  double rentals = 0;  // Their mean, given that it ends so.
};

// Indexed by the cars in the morning, then by those in the evening.
using Days = std::vector<std::vector<Evening>>;

Days DaysOf(int max_cars, double requests, double returns) {
  Days days(max_cars + 1, std::vector<Evening>(max_cars + 1));
  for (int cars = 0; cars <= max_cars; ++cars) {
    const std::vector<double> rentals = CappedPoisson(requests, cars);
    for (int rented = 0; rented <= cars; ++rented) {
      const int left = cars - rented;
      for (int evening = left; const double returned : CappedPoisson(returns, max_cars - left)) {
        days[cars][evening].probability += rentals[rented] * returned;
        days[cars][evening++].rentals += rentals[rented] * returned * rented;
      }
    }
    for (Evening& evening : days[cars]) {
      if (evening.probability > 0) evening.rentals /= evening.probability;
    }
  }
  return days;
}

double NightCost(const v1::CarRentalOptions& options, int move, int first, int second) {
  const int paid_moves = move < 0 ? -move : std::max(move - options.free_moves(), 0);
  const int full_lots = (first > options.free_parking()) + (second > options.free_parking());
  return paid_moves * options.move_cost() + full_lots * options.parking_cost();
}

absl::StatusOr<std::shared_ptr<const Env>> MakeCarRental(const v1::CarRentalOptions& options,
                                                         EnvSpec spec) {
  if (options.requests_size() != 2 || options.returns_size() != 2) {
    return Invalid("requests and returns each need two numbers, one for each location");
  }
  const int most = options.max_cars();
  const int reach = options.max_move();
  const int counts = most + 1;
  const int states = counts * counts;
  const Days first_days = DaysOf(most, options.requests(0), options.returns(0));
  const Days second_days = DaysOf(most, options.requests(1), options.returns(1));

  MdpBuilder builder(states, 2 * reach + 1);
  builder.Reserve(states * (2 * reach + 1) * states);
  for (int state = 0; state < states; ++state) {
    const int first_cars = state / counts;
    const int second_cars = state % counts;
    for (int move = -std::min(reach, second_cars); move <= std::min(reach, first_cars); ++move) {
      const int first_morning = std::min(first_cars - move, most);
      const int second_morning = std::min(second_cars + move, most);
      const double cost = NightCost(options, move, first_morning, second_morning);
      for (int next = 0; const Evening& first : first_days[first_morning]) {
        for (const Evening& second : second_days[second_morning]) {
          builder.Add(state, move + reach,
                      {next++, first.probability * second.probability,
                       (first.rentals + second.rentals) * options.rental_reward() - cost});
        }
      }
    }
  }
  const auto draw = [most, counts](int state) {
    return DrawStocks({{"First location", state / counts, most, Stock::Token::kCar, Color::kRed},
                       {"Second location", state % counts, most, Stock::Token::kCar}});
  };
  return MakeTableEnv(std::move(spec), {.mdp = std::move(builder).Build(),
                                        .observations = PairedStates(counts, counts),
                                        .first_action = -reach,
                                        .draw = draw,
                                        .map = MapPairs(Counting(counts, "cars at the first"),
                                                        Counting(counts, "cars at the second"))});
}

}  // namespace

void RegisterCarRental(EnvRegistry& registry) {
  AddEnv(registry,
         {.name = "CarRental-v0",
          .summary = "Move rental cars between two locations overnight",
          .max_episode_steps = 200},
         Preset<v1::CarRentalOptions>(R"({
           "max_cars": 20, "max_move": 5, "rental_reward": 10, "move_cost": 2,
           "requests": [3, 4], "returns": [3, 2], "free_parking": 10})"),
         MakeCarRental);
}

}  // namespace rlserve
