#include "client/cli/play/handicap.h"

#include <algorithm>
#include <cstdlib>

namespace rlserve::cli {
namespace {

std::vector<Move> FixedPoints(int size, int count) {
  const int near = size < 13 ? 2 : 3, middle = size / 2, far = size - 1 - near;
  const auto at = [&](int row, int column) { return static_cast<Move>(row * size + column); };
  std::vector<Move> points = {at(far, near),    at(near, far),   at(near, near),  at(far, far),
                              at(middle, near), at(middle, far), at(far, middle), at(near, middle)};
  points.resize(count);
  if (count > 4 && count % 2 == 1) points.back() = at(middle, middle);
  return points;
}

}  // namespace

int MaxFixedHandicap(int size) { return size < 7 ? 0 : size == 7 || size % 2 == 0 ? 4 : 9; }

std::vector<Move> HandicapPoints(int size, int count) {
  std::vector<Move> points = FixedPoints(size, std::min(count, MaxFixedHandicap(size)));
  const auto room = [&](int cell) {
    const int row = cell / size, column = cell % size;
    int room = 1 + 2 * std::min({row, column, size - 1 - row, size - 1 - column});
    for (const Move point : points) {
      room = std::min(room, std::abs(point / size - row) + std::abs(point % size - column));
    }
    return room;
  };
  while (points.size() < count) {
    int best = 0;
    for (int cell = 1; cell < size * size; ++cell) {
      if (room(cell) > room(best)) best = cell;
    }
    points.push_back(static_cast<Move>(best));
  }
  return points;
}

}  // namespace rlserve::cli
