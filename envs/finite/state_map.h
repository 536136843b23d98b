// Where a finite environment's states lie on a page, for maps of values and policies.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace rlserve {

struct FiniteModel;

// One or more panels, each a grid of the same size.
struct StateMap {
  // What runs along a side, with its values at the first and the last cell: left to right, or top
  // to bottom. Without a name, the side is only a place and needs no labels.
  struct Side {
    int cells = 1;
    std::string name = {};
    double first = 0;
    double last = 0;
  };

  // Each is -1, 0 or 1. An action that points nowhere has two zeros.
  struct Arrow {
    int down = 0;
    int right = 0;
  };

  Side rows;
  Side columns;
  // For each action of the table, or empty if they are better shown by their names.
  std::vector<Arrow> arrows = {};
  // Their titles.
  std::vector<std::string> panels = {""};
  // The table's state in a cell, or -1 if there is none, as in a wall. By default the states are
  // numbered cell by cell, along the rows.
  std::function<int(int panel, int row, int column)> state =
      [height = rows.cells, width = columns.cells](int panel, int row, int column) {
        return (panel * height + row) * width + column;
      };
};

// The map of states that are pairs, the second varying fastest: a graph in which the first runs to
// the right and the second upward.
StateMap MapPairs(StateMap::Side first, const StateMap::Side& second);

// The map of states that lie in one row.
StateMap MapRow(const StateMap::Side& side);

// A side along which something is counted from 0.
inline StateMap::Side Counting(int cells, std::string name) {
  return {cells, std::move(name), 0, cells - 1.0};
}

// The environment's own map, if it has one. Otherwise a control problem of one or two axes lies as
// its grid does, and any other table in a single row. A side may have millions of cells. Nothing
// for a control problem of more axes.
std::optional<StateMap> MapStates(const FiniteModel& model);

}  // namespace rlserve
