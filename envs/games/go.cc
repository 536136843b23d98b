// Go by Tromp and Taylor's rules (https://tromp.github.io/go.html), but without suicide, and with a
// limit on the length of a game. Black is seat 0.
#include "envs/games/go.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "core/settings.h"
#include "envs/drawing/cells.h"
#include "envs/drawing/figures.h"
#include "envs/games/bitboard.h"
#include "envs/games/board.h"
#include "envs/games/rules.h"
#include "envs/registry.h"
#include "rlserve/v1/game_options.pb.h"

namespace rlserve {
namespace {

constexpr int kBlack = 0;
constexpr int kWhite = 1;
constexpr char kColumnNames[] = "ABCDEFGHJKLMNOPQRST";

enum Plane : uint8_t {
  kOneLiberty = Board::kPlayableCells + 1,
  kTwoLiberties,
  kThreeLiberties,
  kBarredByKo,
  kLastMove,
  kLastWasPass,
  kIsWhite,
  kSelfAtari,
  kOwnTerritory,
  kOtherTerritory,
  kPlanes,
};

// An empty board, with room for a button below it.
Picture DrawGoban(const Cells& cells, int size) {
  Picture picture = cells.Blank(48);
  const int last = size * size - 1;
  picture.Rectangle({0, 0}, cells.Center(last, 0.5, 0.5) + cells.Corner(0), Rgb(0xdcb068), 10);
  for (int line = 0; line < size; ++line) {
    picture.Line({cells.Center(line), cells.Center(last - size + 1 + line)}, 1, Color::kBlack);
    picture.Line({cells.Center(line * size), cells.Center(line * size + size - 1)}, 1,
                 Color::kBlack);
    picture.Text(cells.Center(last - size + 1 + line, 0, 0.5) + Spot{0, 11},
                 {&kColumnNames[line], 1}, 13, Color::kBlack);
    picture.Text(cells.Center(line * size, -0.5) - Spot{12, 0}, absl::StrCat(size - line), 13,
                 Color::kBlack);
  }
  return picture;
}

// A point is a bit. Each row is followed by a spare one, so that no step wraps around an edge.
template <int kWords>
class Go {
 public:
  using Points = Bitboard<kWords>;

  struct State {
    std::array<Points, 2> stones;
    // Where each colour has ever played. Only there can its stone bring back an earlier position.
    std::array<Points, 2> visited;
    // Zobrist hashes of this position, and of the earlier ones.
    uint64_t hash = 0;
    std::vector<uint64_t> history;
    int length = 0;
    int passes = 0;  // In a row.
    Move last_move = 0;
  };

  static bool Fits(int size) { return size * (size + 1) <= Points::kCapacity; }

  Go(int size, double komi) : size_(size), stride_(size + 1), pass_(size * size), komi_(komi) {
    Random random;
    for (Move cell = 0; cell < pass_; ++cell) {
      const int point = cell + cell / size;
      points_[cell] = point;
      cells_[point] = cell;
      board_ |= Points::Only(point);
      for (auto& keys : keys_) keys[point] = random.Next();
    }
    edge_ = board_ - (board_ << 1 & board_ >> 1 & board_ << stride_ & board_ >> stride_);
  }

  GameSpec Spec() const {
    return BoardGameSpec(SquareBoard(size_, kPlanes, pass_ + 1), pass_ + 1, max_length());
  }

  int Mover(const State& state) const {
    return state.passes == 2 || state.length == max_length() ? kGameOver : state.length % 2;
  }

  bool Allows(const State& state, Move move) const {
    return move == pass_ || (Empty(state).Has(points_[move]) &&
                             Judge(state, Mover(state), points_[move]) == Verdict::kLegal);
  }

  std::span<Move> LegalMoves(const State& state, std::span<Move> room) const {
    size_t count = 0;
    Survey(state, Mover(state)).legal.ForEach([&](int point) { room[count++] = cells_[point]; });
    room[count++] = pass_;
    return room.first(count);
  }

  void Play(State& state, Move move) const {
    const int seat = state.length++ % 2;
    state.last_move = move;
    state.passes = move == pass_ ? state.passes + 1 : 0;
    if (move == pass_) return;
    const int point = points_[move];
    const Points captured = Captures(state, seat, Points::Only(point));
    state.history.push_back(state.hash);
    state.hash = HashAfter(state, seat, point, captured);
    state.stones[seat] |= Points::Only(point);
    state.visited[seat] |= Points::Only(point);
    state.stones[1 - seat] -= captured;
  }

  double Payoff(const State& state, int seat) const {
    const std::array<Points, 2> areas = Areas(state);
    const double lead = areas[kBlack].Count() - areas[kWhite].Count() - komi_;
    return WinnerTakesAll(lead > 0 ? kBlack : lead < 0 ? kWhite : kNobody, seat);
  }

  // It never fills its own eye, and passes only if nothing else is left.
  Move RandomMove(const State& state, Random& random) const {
    const int seat = Mover(state);
    Points candidates = Empty(state) - Eyes(state, seat);
    for (int count = candidates.Count(); count > 0; --count) {
      const int point = candidates.Member(static_cast<int>(random.Below(count)));
      if (Judge(state, seat, point) == Verdict::kLegal) return cells_[point];
      candidates -= Points::Only(point);
    }
    return pass_;
  }

  std::optional<Move> WinningMove(const State& state) const {
    if (state.length + 1 == max_length()) return TryEachMove(*this, state, pass_ + 1);
    if (state.passes == 1 && Payoff(state, Mover(state)) > 0) return pass_;
    return std::nullopt;
  }

  void Owners(const State& state, std::span<int8_t> cells) const {
    const std::array<Points, 2> areas = Areas(state);
    for (Move cell = 0; cell < pass_; ++cell) {
      const int point = points_[cell];
      cells[cell] = static_cast<int8_t>(areas[kBlack].Has(point) - areas[kWhite].Has(point));
    }
  }

  void Observe(const State& state, int seat, std::span<uint8_t> view) const {
    const PlaneWriter<kPlanes> planes(view);
    const auto show = [&](int plane, const Points& points) {
      points.ForEach([&](int point) { planes.Set(plane, cells_[point]); });
    };
    const Points empty = Empty(state);
    const std::array<Points, 2> areas = Areas(state);
    show(Board::kOwnPieces, state.stones[seat]);
    show(Board::kOtherPieces, state.stones[1 - seat]);
    show(kOwnTerritory, areas[seat] & empty);
    show(kOtherTerritory, areas[1 - seat] & empty);
    for (Points rest : state.stones) {
      while (rest) {
        const Points chain = Flood(Points::Only(rest.Member()), rest);
        const int liberties = (Around(chain) & empty).Count();
        if (liberties <= 3) show(kOneLiberty + liberties - 1, chain);
        rest -= chain;
      }
    }
    if (state.passes > 0) {
      planes.Fill(kLastWasPass);
    } else if (state.length > 0) {
      planes.Set(kLastMove, state.last_move);
    }
    if (seat == kWhite) planes.Fill(kIsWhite);
    if (Mover(state) == kGameOver) return;
    const auto [legal, repeating] = Survey(state, seat);
    show(Board::kPlayableCells, legal);
    show(kBarredByKo, repeating);
    show(kSelfAtari, SelfAtaris(state, seat, legal));
  }

  std::string ToString(const State& state) const {
    const auto draw = [&](int cell) {
      const int point = points_[cell];
      return state.stones[kBlack].Has(point) ? 'X' : state.stones[kWhite].Has(point) ? 'O' : '.';
    };
    const auto row_name = [&](int row) { return absl::StrCat(size_ - row); };
    return DrawBoard(size_, size_, draw, row_name, kColumnNames);
  }

  Picture Draw(const State& state, int seat) const {
    const Cells cells(size_, size_, 24);
    Picture picture = DrawGoban(cells, size_);
    for (const int owner : {kBlack, kWhite}) {
      state.stones[owner].ForEach([&](int point) {
        const Spot center = cells.Center(cells_[point]);
        picture.Circle(center, 0.47 * cells.side(),
                       owner == kBlack ? Color::kBlack : Color::kWhite);
        if (cells_[point] == state.last_move) picture.Circle(center, cells.side() / 8, Color::kRed);
      });
    }
    const bool to_move = Mover(state) == seat;
    for (Move cell = 0; to_move && cell < pass_; ++cell) {
      if (Allows(state, cell)) cells.Offer(picture, cell, cell, cell);
    }
    AddButton(picture, {picture.width() / 2.0, picture.height() - 22.0}, 160,
              to_move && state.passes == 1 ? "Pass and score" : "Pass", pass_, to_move);
    return picture;
  }

  std::string MoveName(Move move) const {
    if (move == pass_) return "pass";
    return kColumnNames[move % size_] + absl::StrCat(size_ - move / size_);
  }

 private:
  enum class Verdict : uint8_t { kLegal, kSuicide, kRepeats };

  struct Choices {
    Points legal;
    Points repeating;
  };

  // The points in at least one of some sets, and in at least two.
  struct Overlap {
    Overlap(const Points& a, const Points& b, const Points& c, const Points& d)
        : once(a | b | c | d), twice((a & b) | (c & d) | ((a | b) & (c | d))) {}

    Points once;
    Points twice;
  };

  int max_length() const { return 2 * pass_; }
  Points Empty(const State& state) const { return board_ - state.stones[0] - state.stones[1]; }

  // The neighbours of `points`, some of which may be off the board.
  Points Around(const Points& points) const {
    return points << 1 | points >> 1 | points << stride_ | points >> stride_;
  }

  // `points`, and all that they reach by way of `medium`.
  Points Flood(Points points, const Points& medium) const {
    while (const Points more = (Around(points) & medium) - points) points |= more;
    return points;
  }

  // The chains of `stones` that include any of `seeds` and touch nothing in `empty`.
  Points Smothered(Points seeds, const Points& stones, const Points& empty) const {
    const Points breathing = Around(empty);
    Points smothered;
    for (seeds -= breathing; seeds;) {
      Points chain = Points::Only(seeds.Member());
      Points more;
      do {
        more = (Around(chain) & stones) - chain;
        chain |= more;
      } while (more && !(more & breathing));
      if (!more) smothered |= chain;
      seeds -= chain;
    }
    return smothered;
  }

  Points Captures(const State& state, int seat, const Points& stone) const {
    const Points& others = state.stones[1 - seat];
    return Smothered(Around(stone) & others, others, Empty(state) - stone);
  }

  uint64_t HashAfter(const State& state, int seat, int point, const Points& captured) const {
    uint64_t hash = state.hash ^ keys_[seat][point];
    captured.ForEach([&](int taken) { hash ^= keys_[1 - seat][taken]; });
    return hash;
  }

  // `point` is empty.
  Verdict Judge(const State& state, int seat, int point) const {
    const Points stone = Points::Only(point);
    const bool suffocates = !!Smothered(stone, state.stones[seat], Empty(state) - stone);
    const bool may_repeat = state.visited[seat].Has(point);
    if (!suffocates && !may_repeat) return Verdict::kLegal;
    const Points captured = Captures(state, seat, stone);
    if (suffocates && !captured) return Verdict::kSuicide;
    const bool repeats =
        may_repeat && std::ranges::count(state.history, HashAfter(state, seat, point, captured));
    return repeats ? Verdict::kRepeats : Verdict::kLegal;
  }

  Choices Survey(const State& state, int seat) const {
    const Points empty = Empty(state);
    Choices choices = {.legal = (empty & Around(empty)) - state.visited[seat]};
    (empty - choices.legal).ForEach([&](int point) {
      const Verdict verdict = Judge(state, seat, point);
      if (verdict == Verdict::kLegal) choices.legal |= Points::Only(point);
      if (verdict == Verdict::kRepeats) choices.repeating |= Points::Only(point);
    });
    return choices;
  }

  // Those of `legal` at which the stone's chain would be left with one liberty.
  Points SelfAtaris(const State& state, int seat, const Points& legal) const {
    const Points empty = Empty(state);
    const Overlap beside(empty << 1, empty >> 1, empty << stride_, empty >> stride_);
    Points ataris;
    (legal - beside.twice).ForEach([&](int point) {
      const Points stone = Points::Only(point);
      const Points open = (empty - stone) | Captures(state, seat, stone);
      if ((Around(Flood(stone, state.stones[seat])) & open).Count() == 1) ataris |= stone;
    });
    return ataris;
  }

  // The points enclosed by the seat's stones, but for false eyes: those with two of the other's
  // stones on their diagonals, or one if they are on the edge.
  Points Eyes(const State& state, int seat) const {
    const Points& others = state.stones[1 - seat];
    const int steep = stride_ + 1, shallow = stride_ - 1;
    const Overlap diagonal(others << steep, others >> steep, others << shallow, others >> shallow);
    return board_ - Around(board_ - state.stones[seat]) - diagonal.twice - (diagonal.once & edge_);
  }

  // Each colour's stones, and the empty points that reach no other colour.
  std::array<Points, 2> Areas(const State& state) const {
    const Points empty = Empty(state);
    const Points black = Flood(state.stones[kBlack], empty);
    const Points white = Flood(state.stones[kWhite], empty);
    return {black - white, white - black};
  }

  int size_;
  int stride_;
  Move pass_;
  double komi_;
  Points board_;
  Points edge_;
  std::array<uint16_t, Points::kCapacity> points_ = {};  // By cell.
  std::array<Move, Points::kCapacity> cells_ = {};       // By point.
  std::array<std::array<uint64_t, Points::kCapacity>, 2> keys_ = {};
};

std::shared_ptr<const Game> MakeGo(const v1::GoOptions& options, std::string id) {
  const int size = options.size();
  const double komi = Komi(options);
  if (Go<1>::Fits(size)) return GameWith(std::move(id), Go<1>(size, komi));
  if (Go<2>::Fits(size)) return GameWith(std::move(id), Go<2>(size, komi));
  return GameWith(std::move(id), Go<6>(size, komi));
}

}  // namespace

double Komi(const v1::GoOptions& options) {
  // With perfect play, Black is thought to lead by 9 points on a board of 7 by 7.
  return options.has_komi() ? options.komi() : options.size() == 7 ? 9 : 7.5;
}

void RegisterGo(EnvRegistry& registry) {
  AddGame(registry, {.name = kGoId, .summary = "Surround more of the board than the other side"},
          Preset<v1::GoOptions>(R"({"size": 9})"), MakeGo);
}

}  // namespace rlserve
