#include "envs/control/control_message.h"

#include <cmath>

#include "core/status.h"
#include "core/wire.h"
#include "envs/control/control_problem.h"
#include "rlserve/v1/control.pb.h"

namespace rlserve {
namespace {

// `width` numbers for each point and control, for each point, or once for all. Absent means 0.
class Samples {
 public:
  static absl::StatusOr<Samples> Read(const v1::Tensor& tensor, absl::string_view field,
                                      size_t points, size_t controls, size_t width) {
    Samples samples;
    samples.numbers_.resize(width);
    if (IsAbsent(tensor)) return samples;
    v1::Tensor flat = tensor;
    flat.clear_shape();
    RETURN_IF_ERROR(ReadArray(flat, field, kAnyRows, samples.numbers_));
    const size_t count = samples.numbers_.size();
    if (count == points * controls * width) {
      samples.point_stride_ = controls * width;
      samples.control_stride_ = width;
    } else if (count == points * width) {
      samples.point_stride_ = width;
    } else if (count != width) {
      return Invalid(field, " has ", count, " numbers, but needs ", width,
                     ", or as many for each of ", points, " points",
                     controls > 1 ? ", or for each point and control" : "");
    }
    return samples;
  }

  const double* at(int state, int control) const {
    return &numbers_[state * point_stride_ + control * control_stride_];
  }

 private:
  std::vector<double> numbers_;
  size_t point_stride_ = 0;
  size_t control_stride_ = 0;
};

absl::StatusOr<ControlGrid> ReadGrid(const v1::ControlProblem& message, Allowance allowance) {
  ControlGrid grid;
  for (const v1::Axis& axis : message.axes()) {
    if (!v1::Boundary_IsValid(axis.boundary())) {
      return Invalid("axes[", grid.axes.size(), "] has an unknown boundary");
    }
    const Boundary boundary = axis.boundary() == v1::BOUNDARY_PERIODIC ? Boundary::kPeriodic
                              : axis.boundary() == v1::BOUNDARY_EXIT   ? Boundary::kExit
                                                                       : Boundary::kReflect;
    grid.axes.push_back({axis.low(), axis.high(), axis.points(), boundary});
  }
  RETURN_IF_ERROR(CheckGrid(grid, message.control_count(), allowance));
  return grid;
}

}  // namespace

absl::StatusOr<Mdp> ControlFromProto(const v1::ControlProblem& message, Allowance allowance) {
  ControlProblem problem = {.control_count = message.control_count(), .rate = message.rate()};
  ASSIGN_OR_RETURN(problem.grid, ReadGrid(message, allowance));
  if (!IsAbsent(message.noise()) && !IsAbsent(message.covariance())) {
    return Invalid("give noise or covariance, not both");
  }
  const auto points = static_cast<int>(problem.grid.PointCount());
  const int axes = message.axes_size();
  const auto read = [&](const v1::Tensor& tensor, absl::string_view field, int width) {
    return Samples::Read(tensor, field, points, problem.control_count, width);
  };
  ASSIGN_OR_RETURN(const Samples drift, read(message.drift(), "drift", axes));
  ASSIGN_OR_RETURN(const Samples noise, read(message.noise(), "noise", axes));
  ASSIGN_OR_RETURN(const Samples covariance, read(message.covariance(), "covariance", axes * axes));
  ASSIGN_OR_RETURN(const Samples reward, read(message.reward(), "reward", 1));
  ASSIGN_OR_RETURN(const Samples exit_reward,
                   Samples::Read(message.exit_reward(), "exit_reward", points, 1, 1));
  RETURN_IF_ERROR(ReadFlags(message.stops(), "stops", points, problem.stops));

  problem.dynamics = [&](int state, const Point& /*point*/, int control) {
    LocalDynamics local = {.reward = *reward.at(state, control)};
    const double* matrix = covariance.at(state, control);
    for (int i = 0; i < axes; ++i) {
      local.drift[i] = drift.at(state, control)[i];
      // The equation sees only the symmetric part.
      for (int j = i; j < axes; ++j) {
        local.covariance[i][j] = (matrix[i * axes + j] + matrix[j * axes + i]) / 2;
      }
      local.covariance[i][i] += std::pow(noise.at(state, control)[i], 2);
    }
    return local;
  };
  problem.exit_reward = [&](int state) { return *exit_reward.at(state, 0); };
  return Discretize(problem, allowance);
}

}  // namespace rlserve
