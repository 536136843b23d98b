#include "envs/control/control_problem.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <memory>
#include <numeric>

#include "core/limits.h"
#include "core/status.h"
#include "envs/finite/mdp_builder.h"

namespace rlserve {
namespace {

using Cell = std::array<int, kMaxControlDimensions>;

Cell CellOf(std::span<const Axis> axes, int state) {
  Cell cell = {};
  for (size_t i = axes.size(); i-- > 0;) {
    cell[i] = state % axes[i].points;
    state /= axes[i].points;
  }
  return cell;
}

// The jumps of a continuous-time chain from one point to its neighbours, and their rates.
class Jumps {
 public:
  explicit Jumps(std::span<const Axis> axes) : axes_(axes) {}

  // Matches the mean and the covariance of the motion.
  absl::Status Match(int state, const LocalDynamics& dynamics) {
    state_ = state;
    cell_ = CellOf(axes_, state);
    jumps_.clear();
    exits_ = false;
    const int dimensions = static_cast<int>(axes_.size());
    const auto in_cells = [&](int i, int j) {
      return dynamics.covariance[i][j] / axes_[i].spacing() / axes_[j].spacing();
    };
    Point shared = {};
    for (int i = 0; i < dimensions; ++i) {
      for (int j = i + 1; j < dimensions; ++j) {
        const double both = in_cells(i, j);
        shared[i] += std::abs(both);
        shared[j] += std::abs(both);
        for (const int sign : {-1, 1}) {
          Cell step = {};
          step[i] = sign;
          step[j] = both > 0 ? sign : -sign;
          Add(step, std::abs(both) / 2);
        }
      }
    }
    for (int i = 0; i < dimensions; ++i) {
      if (in_cells(i, i) < shared[i] * (1 - 1e-9)) {
        return Invalid(
            "no monotone scheme on this grid fits the covariance: measured in cells, the ",
            "variance along axis ", i, " is ", in_cells(i, i),
            ", but must be at least the sum of its covariances' sizes, ", shared[i]);
      }
      // Central differences where noise outweighs drift, for second-order accuracy. Elsewhere, just
      // enough spread to keep both rates from being negative: without noise, the upwind scheme.
      const double drift = dynamics.drift[i] / axes_[i].spacing();
      const double spread = std::max(in_cells(i, i) - shared[i], std::abs(drift));
      for (const int sign : {-1, 1}) {
        Cell step = {};
        step[i] = sign;
        Add(step, (spread + sign * drift) / 2);
      }
    }
    return absl::OkStatus();
  }

  // The motion leaves the grid at once.
  bool exits() const { return exits_; }
  const std::vector<std::pair<int, double>>& rates() const { return jumps_; }

 private:
  void Add(const Cell& step, double rate) {
    if (rate == 0) return;
    int next = 0;
    for (size_t i = 0; i < axes_.size(); ++i) {
      const Axis& axis = axes_[i];
      int index = cell_[i] + step[i];
      if (index < 0 || index == axis.points) {
        exits_ |= axis.boundary == Boundary::kExit;
        index = axis.boundary == Boundary::kPeriodic ? axis.points - 1 - cell_[i] : cell_[i];
      }
      next = next * axis.points + index;
    }
    if (next != state_) jumps_.emplace_back(next, rate);
  }

  std::span<const Axis> axes_;
  int state_ = 0;
  Cell cell_ = {};
  std::vector<std::pair<int, double>> jumps_;
  bool exits_ = false;
};

// A step lasts until the first jump, or until discounting ends the episode.
absl::Status AddStep(int state, int control, const Jumps& jumps, double reward_rate,
                     double discount_rate, MdpBuilder& builder) {
  double total = discount_rate;
  for (const auto& [next, rate] : jumps.rates()) total += rate;
  if (total == 0) {
    // It rests for ever, so only the sign of the reward matters.
    builder.Add(state, control, {state, 1, reward_rate});
    return absl::OkStatus();
  }
  const double reward = reward_rate / total;
  if (!std::isfinite(total) || !(std::abs(reward) <= std::numeric_limits<float>::max())) {
    return Invalid("the motion or the reward is too large for the grid's spacing");
  }
  for (const auto& [next, rate] : jumps.rates()) {
    builder.Add(state, control, {next, rate / total, reward});
  }
  builder.Add(state, control, {state, discount_rate / total, reward, true});
  return absl::OkStatus();
}

double MostOutcomes(const ControlGrid& grid, int control_count) {
  return grid.PointCount() * control_count * static_cast<double>(2 * grid.axes.size() + 1);
}

}  // namespace

double ControlGrid::PointCount() const {
  return std::accumulate(axes.begin(), axes.end(), 1.0,
                         [](double count, const Axis& axis) { return count * axis.points; });
}

Point ControlGrid::Coordinates(int state) const {
  const Cell cell = CellOf(axes, state);
  Point point = {};
  for (size_t i = 0; i < axes.size(); ++i) {
    const Axis& axis = axes[i];
    const int intervals = axis.points - (axis.boundary != Boundary::kPeriodic);
    point[i] = (axis.low * (intervals - cell[i]) + axis.high * cell[i]) / intervals;
  }
  return point;
}

absl::Status CheckGrid(const ControlGrid& grid, int control_count, Allowance allowance) {
  if (grid.axes.empty() || grid.axes.size() > kMaxControlDimensions) {
    return Invalid("there are ", grid.axes.size(), " axes, but a control problem takes 1 to ",
                   kMaxControlDimensions);
  }
  for (size_t i = 0; i < grid.axes.size(); ++i) {
    const Axis& axis = grid.axes[i];
    if (axis.points < 2) return Invalid("axes[", i, "] needs at least 2 points, not ", axis.points);
    if (!(axis.spacing() > 0 && std::isfinite(axis.spacing()))) {
      return Invalid("axes[", i, "] goes from ", axis.low, " to ", axis.high,
                     ", but must rise between finite ends");
    }
  }
  if (control_count < 1) return Invalid("there are ", control_count, " controls; give at least 1");
  return allowance.limits().Check(&Limits::planner_outcomes, MostOutcomes(grid, control_count),
                                  "points times controls times outcomes");
}

absl::StatusOr<Mdp> Discretize(const ControlProblem& problem, Allowance allowance) {
  RETURN_IF_ERROR(CheckGrid(problem.grid, problem.control_count, allowance));
  if (!(problem.rate >= 0 && std::isfinite(problem.rate))) {
    return Invalid("rate is ", problem.rate, ", but must be finite and at least 0");
  }
  const auto points = static_cast<int>(problem.grid.PointCount());
  const double outcomes = MostOutcomes(problem.grid, problem.control_count);
  RETURN_IF_ERROR(AdmitOutcomes(0, outcomes, allowance));
  MdpBuilder builder(points, problem.control_count);
  builder.Reserve(static_cast<size_t>(outcomes));
  Jumps jumps(problem.grid.axes);
  const auto add = [&](int state, const Point& point, int control) {
    if (problem.stops.empty() || !problem.stops[state]) {
      const LocalDynamics dynamics = problem.dynamics(state, point, control);
      RETURN_IF_ERROR(jumps.Match(state, dynamics));
      if (!jumps.exits()) {
        return AddStep(state, control, jumps, dynamics.reward, problem.rate, builder);
      }
    }
    const double reward = problem.exit_reward ? problem.exit_reward(state) : 0;
    builder.Add(state, control, {state, 1, reward, true});
    return absl::OkStatus();
  };
  for (int state = 0; state < points; ++state) {
    const Point point = problem.grid.Coordinates(state);
    for (int control = 0; control < problem.control_count; ++control) {
      if (const absl::Status status = add(state, point, control); !status.ok()) {
        return Annotate(status, absl::StrCat("at point ", state, " with control ", control));
      }
    }
  }
  Mdp mdp = std::move(builder).Build();
  mdp.control_grid = std::make_shared<const ControlGrid>(problem.grid);
  return mdp;
}

}  // namespace rlserve
