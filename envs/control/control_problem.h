// Continuous-time control, as a finite MDP.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "core/allowance.h"
#include "envs/finite/mdp.h"

namespace rlserve {

inline constexpr int kMaxControlDimensions = 4;
using Point = std::array<double, kMaxControlDimensions>;

// What happens at the ends of an axis.
enum class Boundary : uint8_t {
  kReflect,   // Outward motion is lost.
  kPeriodic,  // `high` is `low` again, and not a point of its own.
  kExit,      // Outward motion, or any noise along the axis, ends the episode.
};

struct Axis {
  double spacing() const { return (high - low) / (points - (boundary != Boundary::kPeriodic)); }

  double low = 0;
  double high = 1;
  int points = 2;
  Boundary boundary = Boundary::kReflect;
};

// What the states and actions of a control problem's MDP stand for. State i is point i of the grid,
// the last axis varying fastest.
struct ControlGrid {
  // A real number, so that no product of sizes can overflow.
  double PointCount() const;
  Point Coordinates(int state) const;

  std::vector<Axis> axes;
  // The control that each action applies, or empty if they are known only by number.
  std::vector<double> controls;
};

// ds = drift dt + noise dW at one point and under one control.
struct LocalDynamics {
  Point drift = {};
  // noise * noise^T. Only the upper triangle is read.
  std::array<Point, kMaxControlDimensions> covariance = {};
  // Per unit of time.
  double reward = 0;
};

// Maximise E[integral of exp(-rate t) reward dt + exp(-rate T) exit reward], where T is the exit.
struct ControlProblem {
  ControlGrid grid;
  int control_count = 1;
  double rate = 1;
  std::function<LocalDynamics(int state, const Point& point, int control)> dynamics;
  // Without it, exits pay nothing.
  std::function<double(int state)> exit_reward = nullptr;
  // Empty, or per point: being there ends the episode.
  Flags stops = {};
};

// INVALID_ARGUMENT for a grid that is none, and RESOURCE_EXHAUSTED if its MDP could be too large.
absl::Status CheckGrid(const ControlGrid& grid, int control_count, Allowance allowance = {});

// The Markov chain approximation of Kushner and Dupuis. It is monotone and consistent, so as the
// grid is refined its values converge to the viscosity solution of the Hamilton-Jacobi-Bellman
// equation. Steps take unequal times, so discounting becomes a chance of ending: solve it at
// discount 1.
absl::StatusOr<Mdp> Discretize(const ControlProblem& problem, Allowance allowance = {});

}  // namespace rlserve
