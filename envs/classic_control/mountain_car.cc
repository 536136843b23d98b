// A car too weak to climb out of its valley without swinging, from Moore (1990).
#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "envs/batched.h"
#include "envs/classic_control/physics.h"
#include "envs/drawing/figures.h"
#include "envs/registry.h"
#include "rlserve/v1/env_options.pb.h"

namespace rlserve {
namespace {

constexpr double kLeftWall = -1.2;
constexpr double kRightEdge = 0.6;
constexpr double kMaxSpeed = 0.07;
constexpr double kGravity = 0.0025;

// The point of the road at `position`.
Spot Road(double position) {
  return {600 * (position - kLeftWall) / (kRightEdge - kLeftWall),
          215 - 150 * std::sin(3 * position)};
}

struct Valley : Dynamics {
  struct State {
    double position, velocity;

    void Serialize(Archive& archive) { archive(position, velocity); }
  };
  struct Start : StartRange {
    Start() : StartRange{-0.6, -0.4} {}
  };

  void Reset(State& state, const Start& start, Random& random) const {
    state = {start.Draw(random), 0};
  }

  // Returns whether the car has arrived.
  bool Drive(State& state, double thrust) const {
    auto& [position, velocity] = state;
    velocity += thrust - kGravity * std::cos(3 * position);
    velocity = std::clamp(velocity, -kMaxSpeed, kMaxSpeed);
    position = std::clamp(position + velocity, kLeftWall, kRightEdge);
    if (position == kLeftWall && velocity < 0) velocity = 0;
    return position >= goal_position && velocity >= goal_velocity;
  }

  void Observe(const State& state, Observations& observations, int row) const {
    Show(observations, row, state.position, state.velocity);
  }

  Picture Draw(const State& state) const {
    constexpr int kPieces = 60;
    std::vector<Spot> road;
    for (int i = 0; i <= kPieces; ++i) {
      road.push_back(Road(std::lerp(kLeftWall, kRightEdge, i / double{kPieces})));
    }
    std::vector<Spot> ground = road;
    ground.insert(ground.end(), {{600, 400}, {0, 400}});
    Picture picture(600, 400);
    picture.Polygon(std::move(ground), Color::kFaint);
    picture.Line(std::move(road), 3, Color::kGray);
    AddFlag(picture, Road(goal_position) + Spot{12, -24}, 48, Color::kGreen);
    const Spot ahead = Road(state.position + 1e-3) - Road(state.position);
    const double tilt = std::atan2(ahead.y, ahead.x);
    AddCar(picture, Road(state.position) + Toward(tilt) * 18, 56, Color::kRed, tilt);
    return picture;
  }

  bool Valid(const State& state, bool) const {
    return AllWithin(kMaxStartOption, state.position, state.velocity);
  }

  double goal_position = 0;
  double goal_velocity = 0;
};

struct MountainCar : Valley {
  static constexpr double kGoal = 0.5;
  static Space Actions() { return Space::Discrete(3); }

  StepResult Step(State& state, Action action, Random&) const {
    return {-1, Drive(state, static_cast<double>(action - 1) * 0.001)};
  }
};

struct ContinuousMountainCar : Valley {
  using Action = float;
  static constexpr double kGoal = 0.45;
  static Space Actions() { return SymmetricBox({1}); }

  // As in Gymnasium, the engine clips the action but the cost does not, and the state is a float32.
  StepResult Step(State& state, Action action, Random&) const {
    const double effort = action;
    const bool arrived = Drive(state, std::clamp(effort, -1.0, 1.0) * 0.0015);
    state = {static_cast<float>(state.position), static_cast<float>(state.velocity)};
    return {(arrived ? 100 : 0) - effort * effort * 0.1, arrived};
  }
};

template <class Car>
std::shared_ptr<const Env> MakeCar(const v1::MountainCarOptions& options, EnvSpec spec) {
  spec.spaces = {
      Space::Box({float{kLeftWall}, float{-kMaxSpeed}}, {float{kRightEdge}, float{kMaxSpeed}}),
      Car::Actions()};
  spec.frames_per_second = 30;
  Car car;
  car.goal_position = Car::kGoal;
  car.goal_velocity = options.goal_velocity();
  return Batched(std::move(spec), car);
}

}  // namespace

void RegisterMountainCar(EnvRegistry& registry) {
  AddEnv(registry,
         {.name = "MountainCar-v0",
          .summary = "Swing a weak car out of a valley",
          .max_episode_steps = 200,
          .pass_mark = -110},
         v1::MountainCarOptions(), MakeCar<MountainCar>);
  AddEnv(registry,
         {.name = "MountainCarContinuous-v0",
          .summary = "Swing a weak car out of a valley, with a throttle that costs fuel",
          .max_episode_steps = 999,
          .pass_mark = 90},
         v1::MountainCarOptions(), MakeCar<ContinuousMountainCar>);
}

}  // namespace rlserve
