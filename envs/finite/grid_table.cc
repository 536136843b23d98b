#include "envs/finite/grid_table.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "envs/drawing/figures.h"

namespace rlserve {
namespace {

constexpr Grid kLargestView = {32, 40};

void AddTile(Picture& picture, const Cells& cells, int cell, char letter, Color floor) {
  const Spot center = cells.Center(cell);
  const double side = cells.side();
  if (letter == '#') return cells.Fill(picture, cell, Color::kGray);
  if (letter == 'C') return cells.Fill(picture, cell, Color::kRed);
  cells.Fill(picture, cell, letter == 'G' ? Color::kGreen : floor);
  if (letter == 'G') AddFlag(picture, center, 0.6 * side, Color::kYellow);
  if (letter == 'H') picture.Circle(center, 0.4 * side, Rgb(0x27549e));
  if (letter == 'S') picture.Text(center, "S", 0.45 * side, Color::kGray);
}

Picture DrawWalker(const GridMap& map, const Scenery& scenery, int walker) {
  const Grid view = {std::min(map.rows, kLargestView.rows),
                     std::min(map.columns, kLargestView.columns)};
  const int row = walker / map.columns, column = walker % map.columns;
  const int top = std::clamp(row - view.rows / 2, 0, map.rows - view.rows);
  const int left = std::clamp(column - view.columns / 2, 0, map.columns - view.columns);
  const Cells cells(view.rows, view.columns);
  Picture picture = cells.Blank();
  for (int cell = 0; cell < view.size(); ++cell) {
    const char letter =
        map.letters[map.Cell(top + cell / view.columns, left + cell % view.columns)];
    AddTile(picture, cells, cell, letter, scenery.floor);
  }
  if (scenery.decorate) scenery.decorate(picture, cells);
  const Spot center = cells.Center(view.Cell(row - top, column - left));
  picture.Circle(center, 0.3 * cells.side(), Color::kWhite);
  picture.Circle(center, 0.26 * cells.side(), Color::kOrange);
  return picture;
}

}  // namespace

EnvTable GridTable(Mdp mdp, GridMap map, std::span<const Heading> moves, Scenery scenery) {
  const auto shared = std::make_shared<const GridMap>(std::move(map));
  EnvTable table = {std::move(mdp)};
  table.draw = [shared, scenery = std::move(scenery)](int state) {
    return DrawWalker(*shared, scenery, state);
  };
  StateMap& states = table.map.emplace();
  states.rows.cells = shared->rows;
  states.columns.cells = shared->columns;
  for (const Heading move : moves) states.arrows.push_back({move.down, move.right});
  states.state = [shared](int /*panel*/, int row, int column) {
    const int cell = shared->Cell(row, column);
    return shared->letters[cell] == '#' || shared->letters[cell] == 'C' ? -1 : cell;
  };
  return table;
}

}  // namespace rlserve
