// Rectangles of cells, numbered row by row from the top left.
#pragma once

#include <algorithm>
#include <array>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace rlserve {

struct Heading {
  int down = 0;
  int right = 0;
};

// Clockwise from up.
inline constexpr std::array<Heading, 4> kCompass = {{{-1, 0}, {0, 1}, {1, 0}, {0, -1}}};
inline std::vector<std::string> CompassNames() { return {"up", "right", "down", "left"}; }

struct Grid {
  int size() const { return rows * columns; }
  int Cell(int row, int column) const { return row * columns + column; }
  // A move stops at the edge.
  int After(int cell, Heading move) const {
    return Cell(std::clamp(cell / columns + move.down, 0, rows - 1),
                std::clamp(cell % columns + move.right, 0, columns - 1));
  }

  int rows = 0;
  int columns = 0;
};

// A grid with a letter in each cell.
struct GridMap : Grid {
  // Checks that `lines` are a rectangle of `alphabet` that has an S. `field` names them in errors.
  static absl::StatusOr<GridMap> Read(std::span<const std::string> lines,
                                      absl::string_view alphabet, absl::string_view field);

  std::string letters;
};

struct Slip {
  int direction;
  double probability;
};

// Where an attempt at one of four directions in a circle goes: to one side, ahead, or to the other.
inline std::array<Slip, 3> Slips(int direction, double ahead, double each_side) {
  return {{{(direction + 3) % 4, each_side}, {direction, ahead}, {(direction + 1) % 4, each_side}}};
}

}  // namespace rlserve
