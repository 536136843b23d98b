// What games on a grid share. Cells are numbered row by row from the top left.
#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "absl/functional/function_ref.h"
#include "envs/games/game.h"

namespace rlserve {

// Move n puts a piece on cell n. It has the square's eight symmetries, which leave alone any moves
// from side * side up to `moves`.
Board SquareBoard(int side, int planes, int moves);

// Move n drops a piece into column n. It has a mirror.
Board ColumnBoard(int height, int width, int planes);

// A game for two on `board`, which is also what they observe.
GameSpec BoardGameSpec(Board board, int moves, int max_length);

// The cells as lines of text, with a label before each row and a letter, or none, under each
// column.
std::string DrawBoard(int height, int width, absl::FunctionRef<char(int cell)> draw,
                      absl::FunctionRef<std::string(int row)> row_label,
                      absl::string_view column_labels);

inline std::string NoLabel(int /*row*/) { return ""; }

// Writes to a board's observation.
template <int kPlanes>
class PlaneWriter {
 public:
  explicit PlaneWriter(std::span<uint8_t> view) : view_(view) {}

  void Set(int plane, int cell, bool value = true) const { view_[cell * kPlanes + plane] = value; }
  void Fill(int plane) const {
    for (size_t i = plane; i < view_.size(); i += kPlanes) view_[i] = 1;
  }

 private:
  std::span<uint8_t> view_;
};

// The planes of a game that is won by completing a line.
struct LinePlanes {
  enum : uint8_t { kOwnThreats = Board::kPlayableCells + 1, kOtherThreats, kMovedFirst, kCount };
};

// What `seat` gets once `winner` has won, or nobody has.
inline constexpr int kNobody = -1;
constexpr double WinnerTakesAll(int winner, int seat) {
  if (winner == kNobody) return 0;
  return winner == seat ? 1 : -1;
}

}  // namespace rlserve
