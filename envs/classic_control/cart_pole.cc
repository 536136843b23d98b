// A pole hinged on a cart, from Barto, Sutton and Anderson (1983), with Gymnasium's constants.
#include <array>
#include <bit>
#include <cmath>
#include <numbers>

#include "envs/batched.h"
#include "envs/classic_control/physics.h"
#include "envs/drawing/figures.h"
#include "envs/pack.h"
#include "envs/registry.h"
#include "rlserve/v1/env_options.pb.h"

namespace rlserve {
namespace {

constexpr double kGravity = 9.8;
constexpr double kPoleMass = 0.1;
constexpr double kTotalMass = 1.0 + kPoleMass;
constexpr double kHalfLength = 0.5;
constexpr double kPoleMoment = kPoleMass * kHalfLength;
constexpr double kForce = 10;
constexpr double kSeconds = 0.02;
constexpr int kFramesPerSecond = 50;
constexpr double kMaxPosition = 2.4;
constexpr double kMaxAngle = 12 * 2 * std::numbers::pi / 360;

struct CartPole : Dynamics {
  using Numbers = Pack;
  struct State {
    double position, velocity, angle, spin;

    void Serialize(Archive& archive) { archive(position, velocity, angle, spin); }
  };
  struct Start : StartRange {
    Start() : StartRange{-0.05, 0.05} {}
  };

  void Reset(State& state, const Start& start, Random& random) const {
    state = {start.Draw(random), start.Draw(random), start.Draw(random), start.Draw(random)};
  }

  StepResult Step(State& state, Action action, Random&) const {
    state = std::bit_cast<State>(
        Move(std::bit_cast<std::array<double, 4>>(state), static_cast<double>(action)));
    return Judge(state);
  }

  template <class Real>
  std::array<Real, 4> Move(const std::array<Real, 4>& state, const Real& action) const {
    const auto& [position, velocity, angle, spin] = state;
    const auto [sine, cosine] = SineAndCosine(angle);
    const Real force = (2.0 * action - 1.0) * kForce;
    const Real push = (force + kPoleMoment * (spin * spin) * sine) / kTotalMass;
    const Real angular_acceleration =
        (kGravity * sine - cosine * push) /
        (kHalfLength * (4.0 / 3.0 - kPoleMass * (cosine * cosine) / kTotalMass));
    const Real acceleration = push - kPoleMoment * angular_acceleration * cosine / kTotalMass;
    return {position + kSeconds * velocity, velocity + kSeconds * acceleration,
            angle + kSeconds * spin, spin + kSeconds * angular_acceleration};
  }

  StepResult Judge(const State& state) const {
    const bool fell = std::abs(state.position) > kMaxPosition || std::abs(state.angle) > kMaxAngle;
    return {sutton_barto_reward ? (fell ? -1.0 : 0.0) : 1.0, fell};
  }

  void Observe(const State& state, Observations& observations, int row) const {
    Show(observations, row, state.position, state.velocity, state.angle, state.spin);
  }

  Picture Draw(const State& state) const {
    constexpr double kScale = 110;  // Pixels in a metre.
    Picture picture(600, 260);
    picture.Line({{0, 200}, {600, 200}}, 2, Color::kGray);
    for (const double end : {300 - kScale * kMaxPosition, 300 + kScale * kMaxPosition}) {
      picture.Line({{end, 200}, {end, 216}}, 3, Color::kRed);
    }
    const Spot hinge = {300 + kScale * state.position, 168};
    picture.Rectangle(hinge - Spot{32, 6}, hinge + Spot{32, 22}, Color::kBlue, 5);
    for (const double axle : {-18, 18}) picture.Circle(hinge + Spot{axle, 23}, 8, Color::kInk);
    picture.Line({hinge, hinge + Toward(state.angle) * (2 * kHalfLength * kScale)}, 10,
                 Color::kBrown);
    picture.Circle(hinge, 3, Color::kBlack);
    return picture;
  }

  // From within this bound, the pole falls before a number can pass the range of a float.
  bool Valid(const State& state, bool) const {
    return AllWithin(1e9, state.position, state.velocity, state.angle, state.spin);
  }

  bool sutton_barto_reward;
};

// Only a policy with memory can tell which way the pole is moving.
struct CartPoleWithoutVelocities : CartPole {
  void Observe(const State& state, Observations& observations, int row) const {
    Show(observations, row, state.position, state.angle);
  }
};

std::shared_ptr<const Env> MakeCartPole(const v1::CartPoleOptions& options, EnvSpec spec) {
  spec.spaces = {SymmetricBox({2 * kMaxPosition, INFINITY, 2 * kMaxAngle, INFINITY}),
                 Space::Discrete(2)};
  spec.frames_per_second = kFramesPerSecond;
  return Batched(std::move(spec), CartPole{.sutton_barto_reward = options.sutton_barto_reward()});
}

std::shared_ptr<const Env> MakeWithoutVelocities(const v1::CartPoleOptions& options, EnvSpec spec) {
  spec.spaces = {SymmetricBox({2 * kMaxPosition, 2 * kMaxAngle}), Space::Discrete(2)};
  spec.frames_per_second = kFramesPerSecond;
  return Batched(std::move(spec),
                 CartPoleWithoutVelocities{{.sutton_barto_reward = options.sutton_barto_reward()}});
}

}  // namespace

void RegisterCartPole(EnvRegistry& registry) {
  AddEnv(registry,
         {.name = "CartPole-v1",
          .summary = "Balance a pole by pushing its cart left or right",
          .max_episode_steps = 500,
          .pass_mark = 475},
         v1::CartPoleOptions(), MakeCartPole);
  AddEnv(registry,
         {.name = "CartPoleNoVelocity-v0",
          .summary = "Balance the pole, seeing only the cart's position and the pole's angle",
          .max_episode_steps = 500,
          .pass_mark = 475},
         v1::CartPoleOptions(), MakeWithoutVelocities);
}

}  // namespace rlserve
