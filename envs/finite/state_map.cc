#include "envs/finite/state_map.h"

#include "envs/control/control_problem.h"
#include "envs/finite/mdp.h"

namespace rlserve {
namespace {

std::optional<StateMap> MapControl(const ControlGrid& grid, int states) {
  const auto side = [&](int axis, const char* name) -> StateMap::Side {
    return {grid.axes[axis].points, name, grid.Coordinates(0)[axis],
            grid.Coordinates(states - 1)[axis]};
  };
  if (grid.axes.size() == 1) return MapRow(side(0, "state"));
  if (grid.axes.size() == 2) return MapPairs(side(0, "axis 0"), side(1, "axis 1"));
  return std::nullopt;
}

}  // namespace

StateMap MapPairs(StateMap::Side first, const StateMap::Side& second) {
  return {.rows = {second.cells, second.name, second.last, second.first},
          .columns = std::move(first),
          .state = [height = second.cells](int /*panel*/, int row, int column) {
            return column * height + height - 1 - row;
          }};
}

StateMap MapRow(const StateMap::Side& side) { return MapPairs(side, StateMap::Side()); }

std::optional<StateMap> MapStates(const FiniteModel& model) {
  if (model.map != nullptr) return *model.map;
  const int states = model.mdp.state_count();
  if (model.mdp.control_grid != nullptr) return MapControl(*model.mdp.control_grid, states);
  return MapRow(Counting(states, "state"));
}

}  // namespace rlserve
