// Where the cells of a grid lie in a picture. They are numbered row by row from the top left.
#pragma once

#include <algorithm>
#include <cmath>

#include "core/picture.h"

namespace rlserve {

class Cells {
 public:
  // As large as fits on a small screen. `margin` is left free on every side.
  Cells(int rows, int columns, double margin = 8)
      : rows_(rows),
        columns_(columns),
        margin_(margin),
        side_(std::clamp(std::floor(std::min(600.0 / columns, 432.0 / rows)), 1.0, 108.0)) {}

  double side() const { return side_; }
  Spot Corner(int cell) const {
    const int row = cell / columns_, column = cell % columns_;
    return {margin_ + column * side_, margin_ + row * side_};
  }
  // `right` and `down` are an offset, in sides.
  Spot Center(int cell, double right = 0, double down = 0) const {
    return Corner(cell) + Spot{0.5 + right, 0.5 + down} * side_;
  }

  // An empty picture that holds them, and `footer` more below.
  Picture Blank(double footer = 0) const {
    return {columns_ * side_ + 2 * margin_, rows_ * side_ + 2 * margin_ + footer};
  }

  // A tile that stops short of the cell's edges by `inset` of a side.
  void Fill(Picture& picture, int cell, Color color, double inset = 0.03) const {
    const double reach = 0.5 - inset;
    picture.Rectangle(Center(cell, -reach, -reach), Center(cell, reach, reach), color, side_ / 12);
  }

  // Makes a target of the block of cells from `first` to `last`.
  void Offer(Picture& picture, int action, int first, int last) const {
    picture.Offer(action, Corner(first), Center(last, 0.5, 0.5));
  }

 private:
  int rows_;
  int columns_;
  double margin_;
  double side_;
};

}  // namespace rlserve
