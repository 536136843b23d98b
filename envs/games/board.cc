#include "envs/games/board.h"

#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"

namespace rlserve {
namespace {

// The symmetry that takes cells to `destination(row, column)`, and their moves along with them.
Symmetry SymmetryOf(const Board& board, int moves,
                    absl::FunctionRef<int(int row, int column)> destination) {
  Symmetry symmetry = {.moves = std::vector<Move>(moves)};
  std::iota(symmetry.moves.begin(), symmetry.moves.end(), 0);
  for (int cell = 0; cell < board.cells(); ++cell) {
    symmetry.cells.push_back(destination(cell / board.width, cell % board.width));
    symmetry.moves[board.cell_moves[cell]] = board.cell_moves[symmetry.cells.back()];
  }
  return symmetry;
}

}  // namespace

Board SquareBoard(int side, int planes, int moves) {
  Board board = {side, side, planes};
  for (int cell = 0; cell < board.cells(); ++cell) board.cell_moves.push_back(cell);
  for (int flips = 0; flips < 8; ++flips) {
    board.symmetries.push_back(SymmetryOf(board, moves, [=](int row, int column) {
      if (flips & 1) column = side - 1 - column;
      if (flips & 2) row = side - 1 - row;
      if (flips & 4) std::swap(row, column);
      return row * side + column;
    }));
  }
  return board;
}

Board ColumnBoard(int height, int width, int planes) {
  Board board = {height, width, planes};
  for (int cell = 0; cell < board.cells(); ++cell) board.cell_moves.push_back(cell % width);
  for (const bool mirrored : {false, true}) {
    board.symmetries.push_back(SymmetryOf(board, width, [=](int row, int column) {
      return row * width + (mirrored ? width - 1 - column : column);
    }));
  }
  return board;
}

GameSpec BoardGameSpec(Board board, int moves, int max_length) {
  const Space observation = Space::MultiBinary({board.height, board.width, board.planes});
  return {.moves = moves,
          .max_length = max_length,
          .spaces = {observation, Space::Discrete(moves)},
          .board = std::move(board)};
}

std::string DrawBoard(int height, int width, absl::FunctionRef<char(int cell)> draw,
                      absl::FunctionRef<std::string(int row)> row_label,
                      absl::string_view column_labels) {
  size_t margin = 0;
  for (int row = 0; row < height; ++row) margin = std::max(margin, row_label(row).size());
  std::string text;
  const auto add_line = [&](const std::string& label, absl::FunctionRef<char(int column)> entry) {
    absl::StrAppend(&text, std::string(margin - label.size(), ' '), label);
    for (int column = 0; column < width; ++column) text += {' ', entry(column)};
    text += '\n';
  };
  for (int row = 0; row < height; ++row) {
    add_line(row_label(row), [&](int column) { return draw(row * width + column); });
  }
  if (!column_labels.empty()) add_line("", [&](int column) { return column_labels[column]; });
  return text;
}

}  // namespace rlserve
