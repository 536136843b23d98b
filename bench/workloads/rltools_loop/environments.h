// Pendulum, CartPole and Acrobot for RLtools, so that no step goes through Python.
//
// Pendulum is the library's own. Its learners have only real actions, so the other two cut the
// action's range into equal parts, one for each of Gymnasium's choices.
#pragma once

#include <rl_tools/rl/environments/acrobot/operations_generic.h>
#include <rl_tools/rl/environments/pendulum/operations_generic.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>

namespace rl_tools::tasks {

using State = std::array<float, 4>;
constexpr float kPi = math::PI<float>;

struct CartPoleRules {
  static constexpr float kStartRange = 0.05F;
  static constexpr size_t kObservationSize = 4;

  static State Next(const State& state, float action) {
    constexpr float kMass = 1.1F, kPoleMass = 0.1F, kLength = 0.5F, kTau = 0.02F;
    const auto [x, speed, angle, spin] = state;
    const float sine = std::sin(angle), cosine = std::cos(angle);
    const float push = ((action > 0 ? 10 : -10) + kPoleMass * kLength * spin * spin * sine) / kMass;
    const float turn = (9.8F * sine - cosine * push) /
                       (kLength * (4.0F / 3 - kPoleMass * cosine * cosine / kMass));
    return {x + kTau * speed, speed + kTau * (push - kPoleMass * kLength * turn * cosine / kMass),
            angle + kTau * spin, spin + kTau * turn};
  }
  static bool Ends(const State& s) { return std::abs(s[0]) > 2.4F || std::abs(s[2]) > kPi / 15; }
  static float Reward(const State&) { return 1; }
  static State Observe(const State& state) { return state; }
};

struct AcrobotRules {
  static constexpr float kStartRange = 0.1F;
  static constexpr size_t kObservationSize = 6;

  // Angles are left unwrapped, since only their sines and cosines matter.
  static State Next(State state, float action) {
    namespace acrobot = rl::environments::acrobot;
    const float torque = (action > 1.0F / 3) - (action < -1.0F / 3);
    State next;
    acrobot::rk4(state.data(), torque, next.data(), 0.2F, acrobot::DefaultParameters<float>{});
    return {next[0], next[1], std::clamp(next[2], -4 * kPi, 4 * kPi),
            std::clamp(next[3], -9 * kPi, 9 * kPi)};
  }
  static bool Ends(const State& s) { return -std::cos(s[0]) - std::cos(s[0] + s[1]) > 1; }
  static float Reward(const State& next) { return Ends(next) ? 0 : -1; }
  static std::array<float, kObservationSize> Observe(const State& s) {
    return {std::cos(s[0]), std::sin(s[0]), std::cos(s[1]), std::sin(s[1]), s[2], s[3]};
  }
};

struct NoParameters {};

template <class Rules>
struct Task : rl::environments::Environment<float, size_t> {
  using T = float;
  using TI = size_t;
  using State = tasks::State;
  using Parameters = NoParameters;
  struct Observation {
    static constexpr TI DIM = Rules::kObservationSize;
  };
  using ObservationPrivileged = Observation;
  static constexpr TI ACTION_DIM = 1;
  static constexpr TI EPISODE_STEP_LIMIT = 500;
};

using CartPole = Task<CartPoleRules>;
using Acrobot = Task<AcrobotRules>;
using Pendulum =
    rl::environments::Pendulum<rl::environments::pendulum::Specification<float, size_t>>;

}  // namespace rl_tools::tasks

// What the library calls on an environment.
namespace rl_tools {

template <class Device, class Rules>
void malloc(Device&, tasks::Task<Rules>&) {}

template <class Device, class Rules>
void init(Device&, tasks::Task<Rules>&) {}

template <class Device, class Rules>
void initial_parameters(Device&, const tasks::Task<Rules>&, tasks::NoParameters&) {}

template <class Device, class Rules, class Rng>
void sample_initial_parameters(Device&, const tasks::Task<Rules>&, tasks::NoParameters&, Rng&) {}

template <class Device, class Rules, class Rng>
void sample_initial_state(Device& device, const tasks::Task<Rules>&, tasks::NoParameters,
                          tasks::State& state, Rng& rng) {
  for (float& number : state) {
    number = random::uniform_real_distribution(device.random, -Rules::kStartRange,
                                               Rules::kStartRange, rng);
  }
}

template <class Device, class Rules, class Action, class Rng>
void step(Device&, const tasks::Task<Rules>&, tasks::NoParameters, const tasks::State& state,
          const Action& action, tasks::State& next, Rng&) {
  next = Rules::Next(state, get(action, 0, 0));
}

template <class Device, class Rules, class Action, class Rng>
float reward(Device&, const tasks::Task<Rules>&, tasks::NoParameters, const tasks::State&,
             const Action&, const tasks::State& next, Rng&) {
  return Rules::Reward(next);
}

template <class Device, class Rules, class Rng>
bool terminated(Device&, const tasks::Task<Rules>&, tasks::NoParameters, const tasks::State& state,
                Rng&) {
  return Rules::Ends(state);
}

template <class Device, class Rules, class Kind, class Row, class Rng>
void observe(Device&, const tasks::Task<Rules>&, tasks::NoParameters, const tasks::State& state,
             const Kind&, Row& row, Rng&) {
  const auto numbers = Rules::Observe(state);
  for (size_t i = 0; i < numbers.size(); ++i) set(row, 0, i, numbers[i]);
}

}  // namespace rl_tools
