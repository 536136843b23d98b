// Two links hanging from a pivot, with a motor only at the elbow, from Sutton (1996). Each link has
// unit mass, length and moment of inertia, and its centre of mass halfway along.
#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <utility>

#include "envs/batched.h"
#include "envs/classic_control/physics.h"
#include "envs/drawing/figures.h"
#include "envs/registry.h"
#include "rlserve/v1/env_options.pb.h"

namespace rlserve {
namespace {

constexpr double kPi = std::numbers::pi;
constexpr double kGravity = 9.8;
constexpr double kSeconds = 0.2;
constexpr double kMaxShoulderSpin = 4 * kPi;
constexpr double kMaxElbowSpin = 9 * kPi;

// The angles of the shoulder and the elbow, then their rates of change.
using Motion = std::array<double, 4>;

Motion Derivative(const Motion& motion, double torque) {
  const auto [shoulder, elbow, shoulder_spin, elbow_spin] = motion;
  const double sine = std::sin(elbow);
  const double cosine = std::cos(elbow);
  const double inertia = 3.5 + cosine;
  const double coupling = 1.25 + 0.5 * cosine;
  const double elbow_load = 0.5 * kGravity * std::sin(shoulder + elbow);
  const double shoulder_load = -(0.5 * elbow_spin + shoulder_spin) * elbow_spin * sine +
                               1.5 * kGravity * std::sin(shoulder) + elbow_load;
  const double elbow_acceleration = (torque + coupling / inertia * shoulder_load -
                                     0.5 * shoulder_spin * shoulder_spin * sine - elbow_load) /
                                    (1.25 - coupling * coupling / inertia);
  return {shoulder_spin, elbow_spin, -(coupling * elbow_acceleration + shoulder_load) / inertia,
          elbow_acceleration};
}

Motion Advance(Motion motion, double seconds, const Motion& rate) {
  for (size_t i = 0; i < motion.size(); ++i) motion[i] += seconds * rate[i];
  return motion;
}

// One step of the classical Runge-Kutta method.
Motion Integrate(const Motion& motion, double torque) {
  const Motion k1 = Derivative(motion, torque);
  const Motion k2 = Derivative(Advance(motion, kSeconds / 2, k1), torque);
  const Motion k3 = Derivative(Advance(motion, kSeconds / 2, k2), torque);
  const Motion k4 = Derivative(Advance(motion, kSeconds, k3), torque);
  return Advance(motion, kSeconds / 6, Advance(Advance(Advance(k1, 2, k2), 2, k3), 1, k4));
}

double Wrap(double angle) { return std::abs(angle) > kPi ? std::remainder(angle, 2 * kPi) : angle; }

// The cosine and sine that NumPy gives for a float32 on a processor with fused multiply-add. They
// are not correctly rounded, so matching them takes the same reduction and polynomials.
std::pair<float, float> NumPyCosineAndSine(float angle) {
  const auto horner = [](float x, std::initializer_list<float> coefficients) {
    float sum = 0;
    for (const float coefficient : coefficients) sum = std::fma(sum, x, coefficient);
    return sum;
  };
  const float quarter_turns = std::fma(angle, 0x1.45f306p-1F, 0x1.8p23F) - 0x1.8p23F;
  for (const float part : {0x1.921fb0p0F, 0x1.5110b4p-22F, 0x1.846988p-48F}) {
    angle = std::fma(quarter_turns, -part, angle);
  }
  const float square = angle * angle;
  float cosine = horner(square, {0x1.98e616p-16F, -0x1.6c06dcp-10F, 0x1.55553cp-5F, -0.5F, 1});
  float sine = std::fma(
      horner(square, {0x1.7d3bbcp-19F, -0x1.a06bbap-13F, 0x1.11119ap-7F, -0x1.555556p-3F, 0}),
      angle, angle);
  for (int turns = static_cast<int>(quarter_turns) & 3; turns > 0; --turns) {
    sine = std::exchange(cosine, -sine);
  }
  return {cosine, sine};
}

struct Acrobot : Dynamics {
  struct State {
    bool single_precision;  // Gymnasium's state is a float32 until the first step.
    Motion motion;

    void Serialize(Archive& archive) { archive(single_precision, motion); }
  };
  struct Start : StartRange {
    Start() : StartRange{-0.1, 0.1} {}
  };

  void Reset(State& state, const Start& start, Random& random) const {
    state.single_precision = true;
    for (double& number : state.motion) number = static_cast<float>(start.Draw(random));
  }

  StepResult Step(State& state, Action action, Random&) const {
    const Motion next = Integrate(state.motion, static_cast<double>(action - 1));
    const double shoulder = Wrap(next[0]);
    const double elbow = Wrap(next[1]);
    state = {false,
             {shoulder, elbow, std::clamp(next[2], -kMaxShoulderSpin, kMaxShoulderSpin),
              std::clamp(next[3], -kMaxElbowSpin, kMaxElbowSpin)}};
    const bool above_the_line = -std::cos(shoulder) - std::cos(shoulder + elbow) > 1;
    return {above_the_line ? 0.0 : -1.0, above_the_line};
  }

  void Observe(const State& state, Observations& observations, int row) const {
    const auto direction = [&](double angle) -> std::pair<float, float> {
      if (state.single_precision) return NumPyCosineAndSine(static_cast<float>(angle));
      return {std::cos(angle), std::sin(angle)};
    };
    const auto shoulder = direction(state.motion[0]);
    const auto elbow = direction(state.motion[1]);
    Show(observations, row, shoulder.first, shoulder.second, elbow.first, elbow.second,
         state.motion[2], state.motion[3]);
  }

  Picture Draw(const State& state) const {
    constexpr Spot kShoulder = {200, 200};
    constexpr double kLink = 88;
    const Spot elbow = kShoulder + Toward(kPi - state.motion[0]) * kLink;
    const Spot tip = elbow + Toward(kPi - state.motion[0] - state.motion[1]) * kLink;
    Picture picture(400, 400);
    picture.Line({{0, kShoulder.y - kLink}, {400, kShoulder.y - kLink}}, 2, Color::kGreen);
    picture.Line({kShoulder, elbow, tip}, 18, Color::kBlue);
    picture.Circle(kShoulder, 6, Color::kBlack);
    picture.Circle(elbow, 6, Color::kYellow);
    return picture;
  }

  bool Valid(const State& state, bool) const {
    return std::ranges::all_of(state.motion,
                               [](double number) { return AllWithin(kMaxStartOption, number); });
  }
};

std::shared_ptr<const Env> MakeAcrobot(const v1::NoOptions&, EnvSpec spec) {
  spec.spaces = {SymmetricBox({1, 1, 1, 1, kMaxShoulderSpin, kMaxElbowSpin}), Space::Discrete(3)};
  spec.frames_per_second = 15;
  return Batched(std::move(spec), Acrobot());
}

}  // namespace

void RegisterAcrobot(EnvRegistry& registry) {
  AddEnv(registry,
         {.name = "Acrobot-v1",
          .summary = "Swing the tip of a two-link arm above a line, driving only its elbow",
          .max_episode_steps = 500,
          .pass_mark = -100},
         v1::NoOptions(), MakeAcrobot);
}

}  // namespace rlserve
