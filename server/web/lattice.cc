#include "server/web/lattice.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "envs/control/control_problem.h"
#include "envs/finite/state_map.h"

namespace rlserve {
namespace {

// Odd, so that the middle is a point. Each real point may cost a pass through a network.
constexpr int kLinePoints = 401;
constexpr int kPlanePoints = 101;
constexpr int kRealPlanePoints = 51;
// Some spaces give the largest float32 where they mean no bound.
constexpr double kNoBound = 1e30;

v1::PageMap::Axis MakeAxis(std::string name, double points, double first, double last) {
  v1::PageMap::Axis axis;
  axis.set_name(std::move(name));
  axis.set_points(static_cast<int>(points));
  axis.set_first(first);
  axis.set_last(last);
  axis.set_at(axis.points() / 2);
  return axis;
}

// How far along an axis one of its points is, from 0 to 1.
double Share(int point, int points) { return points > 1 ? point / (points - 1.0) : 0; }

// The one of `cells` that a point stands for, on an axis that has at most `limit`.
int CellAt(int point, int cells, int limit) {
  return static_cast<int>(std::lround(Share(point, std::min(cells, limit)) * (cells - 1)));
}

bool ObserveState(const FiniteModel& model, int state, Batch& observations, Masks& masks) {
  if (state < 0 || state >= model.mdp.state_count() || model.mdp.IsTerminal(state)) return false;
  observations.Append(model.observations, state);
  masks.Append(model.masks, state);
  return true;
}

Lattice OfMap(std::shared_ptr<const FiniteModel> model, const StateMap& map) {
  // A row of mere places is still a grid.
  Lattice lattice{.is_line = map.rows.cells == 1 && !map.columns.name.empty()};
  const int limit = lattice.is_line ? kLinePoints : kPlanePoints;
  const StateMap::Side& rows = map.rows;
  const StateMap::Side& columns = map.columns;
  const auto panels = static_cast<int>(map.panels.size());
  lattice.axes = {
      MakeAxis(columns.name, std::min(columns.cells, limit), columns.first, columns.last),
      MakeAxis(rows.name, std::min(rows.cells, limit), rows.last, rows.first),
      MakeAxis("", std::min(panels, limit), 0, panels - 1)};
  v1::PageMap::Axis& titles = lattice.axes.back();
  titles.set_at(0);
  for (int point = 0; point < titles.points(); ++point) {
    titles.add_labels(map.panels[CellAt(point, panels, limit)]);
  }
  for (const auto [down, right] : map.arrows) {
    lattice.arrows.emplace_back().set_down(down);
    lattice.arrows.back().set_right(right);
  }
  lattice.observe = [=, model = std::move(model)](std::span<const int> point, Batch& observations,
                                                  Masks& masks) {
    const int row = map.rows.cells - 1 - CellAt(point[1], map.rows.cells, limit);
    const int column = CellAt(point[0], map.columns.cells, limit);
    return ObserveState(*model, map.state(CellAt(point[2], panels, limit), row, column),
                        observations, masks);
  };
  return lattice;
}

Lattice OfControl(std::shared_ptr<const FiniteModel> model) {
  const ControlGrid& grid = *model->mdp.control_grid;
  const Point first = grid.Coordinates(0);
  const Point last = grid.Coordinates(model->mdp.state_count() - 1);
  Lattice lattice{.turnable = true};
  for (size_t i = 0; i < grid.axes.size(); ++i) {
    lattice.axes.push_back(MakeAxis(
        absl::StrCat("axis ", i), std::min(grid.axes[i].points, kPlanePoints), first[i], last[i]));
  }
  lattice.observe = [model = std::move(model)](std::span<const int> point, Batch& observations,
                                               Masks& masks) {
    int state = 0;
    for (int i = 0; const Axis& axis : model->mdp.control_grid->axes) {
      state = state * axis.points + CellAt(point[i++], axis.points, kPlanePoints);
    }
    return ObserveState(*model, state, observations, masks);
  };
  return lattice;
}

v1::PageMap::Axis AxisOfNumber(const Space& space, const Space::Leaf& leaf, int index,
                               double reach) {
  double low = space.low()[leaf.offset + index];
  double high = space.high()[leaf.offset + index];
  const bool open_below = low < -kNoBound;
  const bool open_above = high > kNoBound;
  if (open_below) low = std::min(high, 0.0) - reach;
  if (open_above) high = std::max(low, 0.0) + reach;
  double points = space.size() == 1 ? kLinePoints : kPlanePoints;
  if (IsReal(leaf.dtype)) {
    if (space.size() > 1) points = kRealPlanePoints;
  } else {
    // The largest int64 is no double, and the nearest would not fit.
    constexpr double kWholeLimit = 0x1p53;
    low = std::ceil(std::clamp(low, -kWholeLimit, kWholeLimit));
    high = std::floor(std::clamp(high, -kWholeLimit, kWholeLimit));
    points = std::min(points, high - low + 1);
  }
  std::string name = leaf.path.starts_with('.') ? leaf.path.substr(1) : "observation" + leaf.path;
  if (leaf.size > 1) absl::StrAppend(&name, "[", index, "]");
  v1::PageMap::Axis axis = MakeAxis(std::move(name), low == high ? 1 : points, low, high);
  axis.set_unbounded(open_below || open_above);
  return axis;
}

}  // namespace

Lattice Lattice::Of(std::shared_ptr<const FiniteModel> model) {
  const std::optional<StateMap> map = MapStates(*model);
  return map ? OfMap(std::move(model), *map) : OfControl(std::move(model));
}

Lattice Lattice::Of(const Space& space, double reach) {
  Lattice lattice{.is_line = space.size() == 1, .turnable = space.size() > 2};
  Flags real;
  for (const Space::Leaf& leaf : space.leaves()) {
    for (int index = 0; index < leaf.size; ++index) {
      lattice.axes.push_back(AxisOfNumber(space, leaf, index, reach));
      real.push_back(IsReal(leaf.dtype));
    }
  }
  lattice.observe = [axes = lattice.axes, real](std::span<const int> point, Batch& observations,
                                                Masks&) {
    std::vector<double> numbers(axes.size());
    for (size_t i = 0; i < axes.size(); ++i) {
      numbers[i] = std::lerp(axes[i].first(), axes[i].last(), Share(point[i], axes[i].points()));
      if (!real[i]) numbers[i] = std::round(numbers[i]);
    }
    observations.Resize(observations.rows() + 1);
    observations.Write(observations.rows() - 1, numbers);
    return true;
  };
  return lattice;
}

}  // namespace rlserve
