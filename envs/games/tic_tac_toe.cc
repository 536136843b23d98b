// Three in a line on a board of three by three.
#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <string>

#include "envs/add.h"
#include "envs/drawing/cells.h"

namespace rlserve {
namespace {

constexpr int kSide = 3;
constexpr int kCells = kSide * kSide;

// `marks` has a bit for each cell, so an octal digit is a row.
bool HasLine(unsigned marks) {
  constexpr std::array<unsigned, 8> kLines = {0007, 0070, 0700, 0111, 0222, 0444, 0421, 0124};
  return std::ranges::any_of(kLines, [=](unsigned line) { return (marks & line) == line; });
}

struct TicTacToe {
  struct State {
    std::array<uint16_t, 2> marks = {};
    int8_t length = 0;
    int8_t winner = kNobody;

    bool Has(int seat, int cell) const { return marks[seat] >> cell & 1; }
  };

  GameSpec Spec() const {
    return BoardGameSpec(SquareBoard(kSide, LinePlanes::kCount, kCells), kCells, kCells);
  }

  int Mover(const State& state) const {
    return state.winner != kNobody || state.length == kCells ? kGameOver : state.length % 2;
  }

  bool Allows(const State& state, Move cell) const {
    return !state.Has(0, cell) && !state.Has(1, cell);
  }

  void Play(State& state, Move cell) const {
    const int seat = state.length++ % 2;
    state.marks[seat] |= 1 << cell;
    if (HasLine(state.marks[seat])) state.winner = static_cast<int8_t>(seat);
  }

  double Payoff(const State& state, int seat) const { return WinnerTakesAll(state.winner, seat); }

  void Observe(const State& state, int seat, std::span<uint8_t> view) const {
    const PlaneWriter<LinePlanes::kCount> planes(view);
    for (int cell = 0; cell < kCells; ++cell) {
      planes.Set(Board::kOwnPieces, cell, state.Has(seat, cell));
      planes.Set(Board::kOtherPieces, cell, state.Has(1 - seat, cell));
      if (Mover(state) == kGameOver || !Allows(state, cell)) continue;
      planes.Set(Board::kPlayableCells, cell);
      planes.Set(LinePlanes::kOwnThreats, cell, HasLine(state.marks[seat] | 1 << cell));
      planes.Set(LinePlanes::kOtherThreats, cell, HasLine(state.marks[1 - seat] | 1 << cell));
    }
    if (seat == 0) planes.Fill(LinePlanes::kMovedFirst);
  }

  std::string ToString(const State& state) const {
    const auto draw = [&](int cell) {
      return state.Has(0, cell) ? 'X' : state.Has(1, cell) ? 'O' : static_cast<char>('0' + cell);
    };
    return DrawBoard(kSide, kSide, draw, NoLabel, "");
  }

  Picture Draw(const State& state, int seat) const {
    const Cells cells(kSide, kSide);
    Picture picture = cells.Blank();
    for (Move cell = 0; cell < kCells; ++cell) {
      cells.Fill(picture, cell, Color::kFaint);
      if (state.Has(0, cell)) {
        for (const double lean : {-0.24, 0.24}) {
          picture.Line({cells.Center(cell, lean, -0.24), cells.Center(cell, -lean, 0.24)}, 12,
                       Color::kRed);
        }
      } else if (state.Has(1, cell)) {
        picture.Circle(cells.Center(cell), 34, Color::kBlue);
        picture.Circle(cells.Center(cell), 22, Color::kFaint);
      } else if (Mover(state) == seat) {
        cells.Offer(picture, cell, cell, cell);
      }
    }
    return picture;
  }
};

}  // namespace

void RegisterTicTacToe(EnvRegistry& registry) {
  AddGame(registry, {.name = "TicTacToe-v0", .summary = "Get three in a line"}, TicTacToe());
}

}  // namespace rlserve
