// Four in a line, on an upright board of six rows and seven columns.
#include <array>
#include <bit>
#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "envs/add.h"
#include "envs/drawing/cells.h"

namespace rlserve {
namespace {

constexpr int kHeight = 6;
constexpr int kWidth = 7;
constexpr int kCells = kHeight * kWidth;

// A byte for each column, from the bottom up. The spare bits on top keep lines from wrapping.
using Discs = uint64_t;
constexpr int kStride = 8;
constexpr Discs kBottomRow = 0x01010101010101;
constexpr Discs kFirstColumn = (1 << kHeight) - 1;
constexpr Discs kTopRow = kBottomRow << (kHeight - 1);
constexpr Discs kBoard = kBottomRow * kFirstColumn;
constexpr std::array<int, 4> kDirections = {1, kStride - 1, kStride, kStride + 1};

constexpr Discs Column(int column) { return kFirstColumn << (column * kStride); }
constexpr int CellOf(int bit) { return (kHeight - 1 - bit % kStride) * kWidth + bit / kStride; }
constexpr Discs DiscAt(int cell) {
  return Discs{1} << (cell % kWidth * kStride + kHeight - 1 - cell / kWidth);
}
// The lowest empty cell of each column.
constexpr Discs Playable(Discs all) { return (all + kBottomRow) & kBoard; }

constexpr bool HasLine(Discs discs) {
  Discs lines = 0;
  for (const int step : kDirections) {
    const Discs pairs = discs & discs >> step;
    lines |= pairs & pairs >> (2 * step);
  }
  return lines != 0;
}

// The cells, empty or not, that make a line with three of `discs`.
constexpr Discs Completions(Discs discs) {
  Discs cells = 0;
  for (const int step : kDirections) {
    const Discs two_before = discs << step & discs << (2 * step);
    const Discs two_after = discs >> step & discs >> (2 * step);
    cells |= two_before & (discs << (3 * step) | discs >> step);
    cells |= two_after & (discs >> (3 * step) | discs << step);
  }
  return cells & kBoard;
}

struct ConnectFour {
  struct State {
    Discs all = 0;
    Discs latest = 0;  // Those of the seat that moved last.
    int length = 0;
    bool won = false;

    Discs Of(int seat) const { return seat == length % 2 ? all ^ latest : latest; }
    bool over() const { return won || length == kCells; }

    // Returns where the disc lands.
    Discs Drop(int column) {
      const Discs disc = (all + kBottomRow) & Column(column);
      all |= disc;
      latest ^= all;
      won = HasLine(latest);
      ++length;
      return disc;
    }
  };

  GameSpec Spec() const {
    return BoardGameSpec(ColumnBoard(kHeight, kWidth, LinePlanes::kCount), kWidth, kCells);
  }

  int Mover(const State& state) const { return state.over() ? kGameOver : state.length % 2; }
  bool Allows(const State& state, Move column) const { return ~state.all & Column(column); }
  void Play(State& state, Move column) const { state.Drop(column); }

  double Payoff(const State& state, int seat) const {
    return WinnerTakesAll(state.won ? 1 - state.length % 2 : kNobody, seat);
  }

  void PlayOut(State& start, Random& random) const {
    // Each draw uses up under 3 of a random number's 64 bits, which leaves a bias below 2^-30.
    constexpr int kDrawsPerNumber = 12;
    State state = start;
    std::array<uint8_t, kWidth> open = {};
    unsigned count = 0;
    for (uint8_t column = 0; column < kWidth; ++column) {
      open[count] = column;
      count += Allows(state, column);
    }
    do {
      uint64_t fraction = random.Next();
      for (int draw = 0; draw < kDrawsPerNumber && !state.over(); ++draw) {
        const __uint128_t scaled = __uint128_t{fraction} * count;
        fraction = static_cast<uint64_t>(scaled);
        uint8_t& column = open[static_cast<size_t>(scaled >> 64)];
        if (state.Drop(column) & kTopRow) column = open[--count];
      }
    } while (!state.over());
    start = state;
  }

  std::optional<Move> WinningMove(const State& state) const {
    const Discs wins = Completions(state.all ^ state.latest) & Playable(state.all);
    if (wins == 0) return std::nullopt;
    return std::countr_zero(wins) / kStride;
  }

  void Observe(const State& state, int seat, std::span<uint8_t> view) const {
    const PlaneWriter<LinePlanes::kCount> planes(view);
    const auto show = [&](int plane, Discs discs) {
      for (; discs != 0; discs &= discs - 1) planes.Set(plane, CellOf(std::countr_zero(discs)));
    };
    show(Board::kOwnPieces, state.Of(seat));
    show(Board::kOtherPieces, state.Of(1 - seat));
    if (seat == 0) planes.Fill(LinePlanes::kMovedFirst);
    if (state.over()) return;
    show(Board::kPlayableCells, Playable(state.all));
    show(LinePlanes::kOwnThreats, Completions(state.Of(seat)) & ~state.all);
    show(LinePlanes::kOtherThreats, Completions(state.Of(1 - seat)) & ~state.all);
  }

  std::string ToString(const State& state) const {
    const auto draw = [&](int cell) {
      const Discs disc = DiscAt(cell);
      return state.Of(0) & disc ? 'X' : state.Of(1) & disc ? 'O' : '.';
    };
    return DrawBoard(kHeight, kWidth, draw, NoLabel, "0123456");
  }

  Picture Draw(const State& state, int seat) const {
    const Cells cells(kHeight, kWidth);
    Picture picture = cells.Blank();
    picture.Rectangle({0, 0}, cells.Center(kCells - 1, 0.5, 0.5) + cells.Corner(0), Rgb(0x2a62c9),
                      16);
    for (int cell = 0; cell < kCells; ++cell) {
      const Discs disc = DiscAt(cell);
      const Color color = state.Of(0) & disc   ? Color::kRed
                          : state.Of(1) & disc ? Color::kYellow
                                               : Color::kPaper;
      picture.Circle(cells.Center(cell), 0.4 * cells.side(), color);
    }
    for (Move column = 0; Mover(state) == seat && column < kWidth; ++column) {
      if (Allows(state, column)) cells.Offer(picture, column, column, kCells - kWidth + column);
    }
    return picture;
  }
};

}  // namespace

void RegisterConnectFour(EnvRegistry& registry) {
  AddGame(registry, {.name = "ConnectFour-v0", .summary = "Drop discs to get four in a line"},
          ConnectFour());
}

}  // namespace rlserve
