// Dietterich's (2000) taxi, with Gymnasium's rain and fickle passenger.
#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "core/settings.h"
#include "envs/batched.h"
#include "envs/drawing/cells.h"
#include "envs/drawing/figures.h"
#include "envs/finite/grid.h"
#include "envs/finite/mdp_builder.h"
#include "envs/finite/table_sampler.h"
#include "envs/registry.h"
#include "rlserve/v1/env_options.pb.h"

namespace rlserve {
namespace {

enum TaxiAction { kSouth, kNorth, kEast, kWest, kPickUp, kDropOff, kActions };

constexpr Grid kTown = {5, 5};
constexpr std::array<int, 4> kStands = {0, 4, 20, 23};
constexpr std::array<int, 6> kWallsEastOf = {1, 6, 15, 17, 20, 22};
constexpr std::array<Heading, 4> kMoves = {{{1, 0}, {-1, 0}, {0, 1}, {0, -1}}};
constexpr int kAboard = 4;
constexpr int kStates = 500;

struct Trip {
  static Trip Of(int state) { return {state / 20, state / 4 % 5, state % 4}; }
  int state() const { return (cell * 5 + passenger) * 4 + destination; }

  int cell;
  int passenger;  // A stand, or kAboard.
  int destination;
};

Trip Drive(Trip trip, Heading move) {
  const int next = kTown.After(trip.cell, move);
  if (move.right == 0 || std::ranges::count(kWallsEastOf, std::min(trip.cell, next)) == 0) {
    trip.cell = next;
  }
  return trip;
}

// What an action does when it is dry.
Outcome Intended(Trip trip, int action) {
  if (action < kPickUp) return {Drive(trip, kMoves[action]).state(), 1, -1};
  const auto stand = static_cast<int>(std::ranges::find(kStands, trip.cell) - kStands.begin());
  if (stand == kStands.size() || trip.passenger != (action == kPickUp ? stand : kAboard)) {
    return {trip.state(), 1, -10};
  }
  trip.passenger = action == kPickUp ? kAboard : stand;
  const bool delivered = trip.passenger == trip.destination;
  return {trip.state(), 1, delivered ? 20.0 : -1.0, delivered};
}

constexpr std::array<const char*, 4> kStandNames = {"R", "G", "Y", "B"};

Picture DrawTrip(int state) {
  constexpr std::array kColors = {Color::kRed, Color::kGreen, Color::kYellow, Color::kBlue};
  const Trip trip = Trip::Of(state);
  const Cells cells(kTown.rows, kTown.columns);
  Picture picture = cells.Blank();
  for (int cell = 0; cell < kTown.size(); ++cell) cells.Fill(picture, cell, Color::kFaint);
  for (size_t stand = 0; stand < kStands.size(); ++stand) {
    cells.Fill(picture, kStands[stand], kColors[stand]);
    cells.Fill(picture, kStands[stand], Color::kFaint, 0.08);
    picture.Text(cells.Center(kStands[stand], -0.29, -0.28), kStandNames[stand], 16);
  }
  for (const int cell : kWallsEastOf) {
    picture.Line({cells.Center(cell, 0.5, -0.5), cells.Center(cell, 0.5, 0.5)}, 6, Color::kInk);
  }
  AddFlag(picture, cells.Center(kStands[trip.destination], 0.22, -0.18), 32, Color::kPurple);
  AddCar(picture, cells.Center(trip.cell, 0, 0.14), 62, Color::kYellow);
  if (trip.passenger == kAboard) {
    picture.Circle(cells.Center(trip.cell, -0.02, 0.02), 7, Color::kPurple);
  } else {
    const Spot head = cells.Center(kStands[trip.passenger], 0.02, -0.26);
    picture.Circle(head, 7, Color::kPurple);
    picture.Line({head + Spot{0, 16}, head + Spot{0, 26}}, 15, Color::kPurple);
  }
  return picture;
}

// A town for each leg of each trip.
StateMap MapTrips() {
  StateMap map;
  map.rows.cells = kTown.rows;
  map.columns.cells = kTown.columns;
  for (const Heading move : kMoves) map.arrows.push_back({move.down, move.right});
  map.arrows.resize(kActions);
  map.panels.clear();
  std::vector<Trip> legs;
  for (int destination = 0; destination < kAboard; ++destination) {
    for (int passenger = 0; passenger <= kAboard; ++passenger) {
      if (passenger == destination) continue;
      legs.push_back({0, passenger, destination});
      map.panels.push_back(absl::StrCat(passenger == kAboard ? "aboard" : kStandNames[passenger],
                                        " to ", kStandNames[destination]));
    }
  }
  map.state = [legs](int panel, int row, int column) {
    return Trip{kTown.Cell(row, column), legs[panel].passenger, legs[panel].destination}.state();
  };
  return map;
}

// The mask advises against the actions that change nothing, but they can be taken.
EnvTable TaxiTable(const v1::TaxiOptions& options) {
  const double ahead = options.is_rainy() ? options.rainy_probability() : 1;
  MdpBuilder builder(kStates, kActions);
  Masks masks = {kActions};
  for (int state = 0; state < kStates; ++state) {
    const Trip trip = Trip::Of(state);
    if (trip.passenger != kAboard && trip.passenger != trip.destination) builder.AddStart(state);
    for (int action = 0; action < kActions; ++action) {
      Outcome outcome = Intended(trip, action);
      const bool useful = outcome.next_state != state;
      masks.legal.push_back(useful);
      if (action < kPickUp) outcome.probability = ahead;
      builder.Add(state, action, outcome);
      if (action >= kPickUp) continue;
      // It skids left or right, unless it could not set off.
      const auto [down, right] = kMoves[action];
      for (const Heading skid : {Heading{-right, down}, Heading{right, -down}}) {
        builder.Add(state, action,
                    {useful ? Drive(trip, skid).state() : state, (1 - ahead) / 2, -1});
      }
    }
  }
  return {.mdp = std::move(builder).Build(),
          .masks = std::move(masks),
          .shows_probability = true,
          .draw = DrawTrip,
          .map = MapTrips()};
}

bool CarriesPassenger(int state, int next_state) {
  const Trip trip = Trip::Of(state);
  return trip.passenger == kAboard && trip.cell != Trip::Of(next_state).cell;
}

// `state` with the first, second or third of the other destinations.
int Redirect(int state, int other) {
  Trip trip = Trip::Of(state);
  trip.destination = other + (other >= trip.destination);
  return trip.state();
}

// Whether the passenger will change destination is hidden, so the model has each state twice: the
// second 500 are those in which the change is still to come.
std::shared_ptr<const FiniteModel> FickleModel(const FiniteModel& plain, double probability) {
  const Mdp& mdp = plain.mdp;
  FiniteModel model = {.observations = Batch(plain.observations.space()), .map = plain.map};
  MdpBuilder builder(2 * kStates, kActions);
  for (int from = 0; from < 2 * kStates; ++from) {
    const int state = from % kStates;
    const bool fickle = from >= kStates;
    builder.AddStart(from, mdp.start[state] * (fickle ? probability : 1 - probability));
    model.observations.Append(plain.observations, state);
    model.masks.Append(plain.masks, state);
    for (int action = 0; action < kActions; ++action) {
      const int choice = mdp.FindChoice(state, action);
      for (int i = mdp.first_outcome[choice]; i < mdp.first_outcome[choice + 1]; ++i) {
        const int next = mdp.next_states[i];
        const bool changes = fickle && CarriesPassenger(state, next);
        const int ways = changes ? 3 : 1;
        for (int way = 0; way < ways; ++way) {
          builder.Add(from, action,
                      {changes ? Redirect(next, way) : next + from - state,
                       mdp.probabilities[i] / ways, mdp.rewards[i], mdp.terminated[i] != 0});
        }
      }
    }
  }
  model.mdp = std::move(builder).Build();
  return std::make_shared<const FiniteModel>(std::move(model));
}

// It draws separately for the passenger's mind, in the order that Gymnasium does.
struct FickleTaxi : Dynamics {
  struct State {
    TableSampler::State seen;
    bool will_change;

    void Serialize(Archive& archive) { archive(seen, will_change); }
  };

  void Reset(State& state, const Start& start, Random& random) const {
    plain.Reset(state.seen, start, random);
    state.will_change = random.Uniform() < probability;
  }
  void Enter(State& state, int model_state, Random&) const {
    state = {{model_state % kStates}, model_state >= kStates};
  }

  StepResult Step(State& state, Action action, Random& random) const {
    const int before = state.seen.index;
    const StepResult result = plain.Step(state.seen, action, random);
    if (state.will_change && CarriesPassenger(before, state.seen.index)) {
      state.will_change = false;
      state.seen.index = Redirect(state.seen.index, static_cast<int>(random.Below(3)));
    }
    return result;
  }

  void Observe(const State& state, Observations& observations, int row) const {
    plain.Observe(state.seen, observations, row);
  }
  Picture Draw(const State& state) const { return plain.Draw(state.seen); }
  bool Valid(const State& state, bool live) const { return plain.Valid(state.seen, live); }

  TableSampler plain;
  double probability;
};

std::shared_ptr<const Env> MakeTaxi(const v1::TaxiOptions& options, EnvSpec spec) {
  if (!options.fickle_passenger()) return MakeTableEnv(std::move(spec), TaxiTable(options));
  const FickleTaxi taxi = {.plain = TableSampler(TaxiTable(options)),
                           .probability = options.fickle_probability()};
  return Batched(taxi.plain.Describe(std::move(spec)), taxi,
                 FickleModel(*taxi.plain.model(), taxi.probability));
}

}  // namespace

// Gymnasium's threshold of 8 is above the best mean return, 7.93, so there is no pass mark.
void RegisterTaxi(EnvRegistry& registry) {
  AddEnv(registry,
         {.name = "Taxi-v4",
          .summary = "Fetch a passenger and drive to their destination",
          .max_episode_steps = 200},
         Preset<v1::TaxiOptions>(R"({"rainy_probability": 0.8, "fickle_probability": 0.3})"),
         MakeTaxi);
}

}  // namespace rlserve
