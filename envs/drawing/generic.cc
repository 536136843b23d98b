#include "envs/drawing/generic.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <span>
#include <vector>

#include "absl/strings/str_cat.h"
#include "envs/drawing/cells.h"
#include "envs/drawing/figures.h"
#include "envs/games/game.h"

namespace rlserve {
namespace {

// Gray or RGB bytes, channels last.
bool IsImage(const Space::Leaf& leaf) {
  const std::vector<int64_t>& shape = leaf.shape;
  return leaf.kind == Space::Kind::kBox && leaf.dtype == DType::kUint8 &&
         (shape.size() == 2 || (shape.size() == 3 && (shape[2] == 1 || shape[2] == 3)));
}

// A large image keeps only every few pixels.
Picture DrawImage(const Space::Leaf& leaf, std::span<const uint8_t> bytes) {
  constexpr int64_t kMostCells = 84;
  const int64_t height = leaf.shape[0], width = leaf.shape[1];
  const int64_t channels = leaf.size / (height * width);
  const int64_t stride = (std::max(height, width) + kMostCells - 1) / kMostCells;
  const auto rows = static_cast<int>((height + stride - 1) / stride);
  const auto columns = static_cast<int>((width + stride - 1) / stride);
  const Cells cells(rows, columns, 0);
  Picture picture = cells.Blank();
  for (int cell = 0; cell < rows * columns; ++cell) {
    const uint8_t* pixel = &bytes[(cell / columns * width + cell % columns) * stride * channels];
    const uint32_t rgb = pixel[0] << 16 | pixel[channels / 2] << 8 | pixel[channels - 1];
    picture.Rectangle(cells.Corner(cell), cells.Center(cell, 0.5, 0.5), Rgb(rgb));
  }
  return picture;
}

// Where `number` lies between its bounds, from 0 to 1. An unbounded one is squashed.
double Share(double number, double low, double high) {
  const bool bounded = low < high && high - low < 1e30;
  return bounded ? std::clamp((number - low) / (high - low), 0.0, 1.0)
                 : 0.5 + 0.5 * number / (1 + std::abs(number));
}

Picture DrawGauges(const Batch& observations, int row, double footer) {
  constexpr int kMostGauges = 24;
  constexpr double kPitch = 26;
  const Space& space = observations.space();
  std::vector<double> numbers(space.size());
  observations.Read(row, numbers);
  const int count = std::min(space.size(), kMostGauges);
  Picture picture(480, kPitch * (count + 1 + (count < space.size())) + footer);
  for (int i = 0; i < count; ++i) {
    const double y = kPitch * (i + 1);
    picture.Text({30, y}, absl::StrCat(i), 14, Color::kGray);
    picture.Line({{64, y}, {364, y}}, 6, Color::kFaint);
    picture.Circle({64 + 300 * Share(numbers[i], space.low()[i], space.high()[i]), y}, 8,
                   Color::kBlue);
    picture.Text({424, y}, Brief(numbers[i]), 14);
  }
  if (count < space.size()) {
    picture.Text({240, kPitch * (count + 1)}, absl::StrCat("and ", space.size() - count, " more"),
                 14, Color::kGray);
  }
  return picture;
}

constexpr int kButtonsPerRow = 8;
constexpr double kButtonPitch = 44;

// For the first few of some moves.
int CountButtons(size_t moves) { return static_cast<int>(std::min<size_t>(moves, 64)); }
double ButtonsHeight(size_t moves) {
  const int rows = (CountButtons(moves) + kButtonsPerRow - 1) / kButtonsPerRow;
  return rows * kButtonPitch;
}

// At the foot of the picture.
void AddButtons(Picture& picture, std::span<const Move> moves, const Position& position, int seat) {
  const double pitch = picture.width() / double{kButtonsPerRow};
  const double top = picture.height() - ButtonsHeight(moves.size());
  for (int i = 0; i < CountButtons(moves.size()); ++i) {
    const int row = i / kButtonsPerRow, column = i % kButtonsPerRow;
    AddButton(picture, {(column + 0.5) * pitch, top + (row + 0.5) * kButtonPitch}, 0.85 * pitch,
              absl::StrCat(moves[i]), moves[i],
              position.mover() == seat && position.Allows(moves[i]));
  }
}

Picture DrawPieces(const Board& board, std::span<const uint8_t> view, int seat, bool to_move,
                   double footer) {
  constexpr Color kSeats[] = {Color::kRed, Color::kBlue};
  const Cells cells(board.height, board.width);
  Picture picture = cells.Blank(footer);
  for (int cell = 0; cell < board.cells(); ++cell) {
    const uint8_t* planes = &view[cell * board.planes];
    cells.Fill(picture, cell, Color::kFaint);
    if (planes[Board::kOwnPieces] || planes[Board::kOtherPieces]) {
      picture.Circle(cells.Center(cell), 0.36 * cells.side(),
                     kSeats[planes[Board::kOwnPieces] ? seat : 1 - seat]);
    }
    if (to_move && planes[Board::kPlayableCells]) {
      cells.Offer(picture, board.cell_moves[cell], cell, cell);
    }
  }
  return picture;
}

}  // namespace

Picture DrawObservation(const Batch& observations, int row) {
  const std::span<const Space::Leaf> leaves = observations.space().leaves();
  if (leaves.empty() || !IsImage(leaves[0])) return DrawGauges(observations, row, 0);
  const size_t size = leaves[0].size;
  return DrawImage(leaves[0], observations.leaf<uint8_t>().subspan(row * size, size));
}

Picture DrawView(const GameSpec& game, const Position& position, int seat) {
  Batch view(game.spaces.observation, 1);
  // A board hides nothing. Of any other game, there is no telling what an onlooker may see.
  const int eyes = seat == kOnlooker && game.board ? 0 : seat;
  if (eyes != kOnlooker) position.Observe(eyes, view.leaf<uint8_t>());
  std::vector<Move> off_board;
  for (int move = 0; move < game.moves; ++move) {
    if (!game.board || std::ranges::count(game.board->cell_moves, move) == 0) {
      off_board.push_back(static_cast<Move>(move));
    }
  }
  const double footer = ButtonsHeight(off_board.size());
  Picture picture = game.board ? DrawPieces(*game.board, view.leaf<uint8_t>(), eyes,
                                            position.mover() == seat, footer)
                               : DrawGauges(view, 0, footer);
  AddButtons(picture, off_board, position, seat);
  return picture;
}

}  // namespace rlserve
