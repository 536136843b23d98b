// A rod of unit mass and length, driven at its pivot. The angle is 0 when it is upright.
#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/settings.h"
#include "envs/batched.h"
#include "envs/classic_control/physics.h"
#include "envs/drawing/figures.h"
#include "envs/registry.h"
#include "rlserve/v1/env_options.pb.h"

namespace rlserve {
namespace {

constexpr double kMaxSpin = 8;
constexpr float kMaxTorque = 2;
constexpr double kSeconds = 0.05;

struct Pendulum : Dynamics {
  using Action = float;
  struct State {
    double angle, spin;

    void Serialize(Archive& archive) { archive(angle, spin); }
  };
  struct Start {
    double max_angle = std::numbers::pi;
    double max_spin = 1;

    absl::Status Read(const StartOptions& options) {
      RETURN_IF_ERROR(ReadStartOptions(options, {{"x_init", &max_angle}, {"y_init", &max_spin}}));
      if (max_angle >= 0 && max_spin >= 0) return absl::OkStatus();
      return Invalid("the reset options x_init and y_init must be at least 0");
    }
  };

  void Reset(State& state, const Start& start, Random& random) const {
    state = {random.Uniform(-start.max_angle, start.max_angle),
             random.Uniform(-start.max_spin, start.max_spin)};
  }

  // Products with the torque are rounded to float32, as they are in Gymnasium.
  StepResult Step(State& state, Action action, Random&) const {
    auto& [angle, spin] = state;
    const float torque = std::clamp(action, -kMaxTorque, kMaxTorque);
    const double tilt = std::remainder(angle, 2 * std::numbers::pi);
    const double cost = tilt * tilt + 0.1 * (spin * spin) + 0.001F * (torque * torque);
    spin += (3 * gravity / 2 * std::sin(angle) + 3 * torque) * kSeconds;
    spin = std::clamp(spin, -kMaxSpin, kMaxSpin);
    angle += spin * kSeconds;
    return {-cost};
  }

  void Observe(const State& state, Observations& observations, int row) const {
    Show(observations, row, std::cos(state.angle), std::sin(state.angle), state.spin);
  }

  Picture Draw(const State& state) const { return DrawPendulum(state.angle); }

  bool Valid(const State& state, bool) const {
    return std::isfinite(state.angle) && AllWithin(kMaxStartOption, state.spin);
  }

  double gravity;
};

std::shared_ptr<const Env> MakePendulum(const v1::PendulumOptions& options, EnvSpec spec) {
  spec.spaces = {SymmetricBox({1, 1, kMaxSpin}), SymmetricBox({kMaxTorque})};
  spec.frames_per_second = 30;
  return Batched(std::move(spec), Pendulum{.gravity = options.g()});
}

}  // namespace

void RegisterPendulum(EnvRegistry& registry) {
  AddEnv(registry,
         {.name = "Pendulum-v1",
          .summary = "Swing a pendulum up and hold it there",
          .max_episode_steps = 200},
         Preset<v1::PendulumOptions>(R"({"g": 10})"), MakePendulum);
}

}  // namespace rlserve
