// The built-in control problems.
#include <cmath>
#include <numbers>
#include <string>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "core/settings.h"
#include "envs/control/control_problem.h"
#include "envs/drawing/figures.h"
#include "envs/finite/table.h"
#include "envs/registry.h"
#include "rlserve/v1/control_options.pb.h"

namespace rlserve {
namespace {

using MadeEnv = absl::StatusOr<std::shared_ptr<const Env>>;

// `describe` gives the rest of the table, once a grid of that size has been allowed.
MadeEnv MakeControlEnv(EnvSpec spec, ControlProblem problem,
                       absl::FunctionRef<EnvTable()> describe) {
  problem.control_count = static_cast<int>(problem.grid.controls.size());
  ASSIGN_OR_RETURN(Mdp mdp, Discretize(problem, spec.allowance));
  EnvTable table = describe();
  table.mdp = std::move(mdp);
  spec.frames_per_second = 60;
  return MakeTableEnv(std::move(spec), std::move(table));
}

// For a problem of one axis, whose ends have these labels.
EnvTable OnTrack(const ControlGrid& grid, std::string left, std::string right) {
  const Track track = {grid.axes[0].points, std::move(left), std::move(right)};
  EnvTable table;
  table.draw = [track, grid](int state) {
    return track.Draw(state, "s = " + Brief(grid.Coordinates(state)[0]));
  };
  return table;
}

// `count` numbers from -limit to limit.
std::vector<double> Evenly(double limit, int count) {
  std::vector<double> numbers(count);
  for (int i = 0; i < count; ++i) numbers[i] = limit * (2 * i - count + 1) / (count - 1);
  return numbers;
}

MadeEnv MakeTwoExits(const v1::TwoExitsOptions& options, EnvSpec spec) {
  const std::vector<double> speeds = {-1, 1};
  const auto dynamics = [&](int /*state*/, const Point& /*point*/, int control) {
    return LocalDynamics{.drift = {speeds[control]}};
  };
  const auto exit_reward = [&](int state) {
    return state == 0 ? options.left_reward() : options.right_reward();
  };
  const ControlGrid grid = {{{0, 1, options.points(), Boundary::kExit}}, speeds};
  const auto describe = [&] {
    EnvTable table = OnTrack(grid, "pays " + Brief(options.left_reward()),
                             "pays " + Brief(options.right_reward()));
    table.map = MapRow({options.points(), "state", 0, 1});
    table.map->arrows = {{.right = -1}, {.right = 1}};
    return table;
  };
  return MakeControlEnv(
      std::move(spec),
      {.grid = grid, .rate = options.rate(), .dynamics = dynamics, .exit_reward = exit_reward},
      describe);
}

MadeEnv MakeRegulator(const v1::LinearQuadraticOptions& options, EnvSpec spec) {
  // The loss from rounding the control is quadratic in its spacing, so it falls as 1 / points.
  const int enough = 2 * static_cast<int>(std::ceil(std::sqrt(options.points()))) + 1;
  const std::vector<double> controls =
      Evenly(options.max_control(), options.has_controls() ? options.controls() : enough);
  const auto dynamics = [&](int /*state*/, const Point& point, int control) {
    const double s = point[0];
    const double u = controls[control];
    return LocalDynamics{.drift = {options.growth() * s + u},
                         .covariance = {Point{options.noise() * options.noise()}},
                         .reward = -options.state_cost() * s * s - options.control_cost() * u * u};
  };
  const Axis axis = {-options.max_state(), options.max_state(), options.points()};
  const ControlGrid grid = {{axis}, controls};
  return MakeControlEnv(std::move(spec),
                        {.grid = grid, .rate = options.rate(), .dynamics = dynamics},
                        [&] { return OnTrack(grid, Brief(axis.low), Brief(axis.high)); });
}

// The physics and the costs of Gymnasium's Pendulum-v1.
MadeEnv MakeSwingUp(const v1::PendulumSwingUpOptions& options, EnvSpec spec) {
  constexpr double kTurn = 2 * std::numbers::pi;
  constexpr double kMaxSpeed = 8;
  const std::vector<double> torques = Evenly(options.max_torque(), options.controls());
  const auto dynamics = [&](int /*state*/, const Point& point, int control) {
    const double angle = point[0];
    const double speed = point[1];
    const double torque = torques[control];
    return LocalDynamics{
        .drift = {speed, 15 * std::sin(angle) + 3 * torque},
        .covariance = {Point{}, Point{0, options.noise() * options.noise()}},
        .reward = -(angle * angle + 0.1 * speed * speed + 0.001 * torque * torque)};
  };
  const int points = options.points();
  const int below_upright = points / 2;
  const double first_angle = -kTurn * below_upright / points;
  const ControlGrid grid = {{{first_angle, first_angle + kTurn, points, Boundary::kPeriodic},
                             {-kMaxSpeed, kMaxSpeed, points}},
                            torques};
  const auto describe = [&] {
    EnvTable table = {.observations = PairedStates(points, points)};
    table.draw = [grid](int state) { return DrawPendulum(grid.Coordinates(state)[0]); };
    table.map =
        MapPairs({points, "angle", first_angle, first_angle + kTurn * (points - 1) / points},
                 {points, "speed", -kMaxSpeed, kMaxSpeed});
    return table;
  };
  return MakeControlEnv(std::move(spec),
                        {.grid = grid, .rate = options.rate(), .dynamics = dynamics}, describe);
}

}  // namespace

void RegisterControlProblems(EnvRegistry& registry) {
  AddEnv(registry,
         {.name = "TwoExits-v0", .summary = "Leave a corridor at either end, in continuous time"},
         Preset<v1::TwoExitsOptions>(
             R"({"left_reward": 1, "right_reward": 1, "rate": 1, "points": 1001})"),
         MakeTwoExits);
  AddEnv(registry,
         {.name = "LinearQuadratic-v0", .summary = "Hold a noisy state near 0, in continuous time"},
         Preset<v1::LinearQuadraticOptions>(R"({"noise": 0.5, "state_cost": 1, "control_cost": 1,
             "rate": 1, "max_state": 3, "max_control": 2, "points": 1001})"),
         MakeRegulator);
  AddEnv(registry,
         {.name = "PendulumSwingUp-v0",
          .summary = "Swing a weak pendulum upright, in continuous time"},
         Preset<v1::PendulumSwingUpOptions>(
             R"({"max_torque": 2, "rate": 0.2, "points": 101, "controls": 3})"),
         MakeSwingUp);
}

}  // namespace rlserve
