// Dietterich's (2000) taxi, with Gymnasium's rain and fickle passenger.
#include <algorithm>
#include <array>
#include <utility>

#include "core/settings.h"
#include "envs/batched.h"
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
  return {.mdp = std::move(builder).Build(), .masks = std::move(masks), .shows_probability = true};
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
  FiniteModel model = {.observations = Batch(plain.observations.space())};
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
