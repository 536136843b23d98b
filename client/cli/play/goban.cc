#include "client/cli/play/goban.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

namespace rlserve::cli {
namespace {

// A line keeps so many of the last moves if it can, so that a search knows of a ko.
constexpr size_t kRecentSteps = 6;

}  // namespace

bool Goban::empty() const { return std::ranges::count(stones_, kEmpty) == pass(); }

bool Goban::Play(int seat, Move move) {
  Stones after = stones_;
  if (move != pass()) {
    const Line line = LineFor(seat);
    if (!line.position->Allows(move)) return false;
    line.position->Play(move);
    after = StonesOf(*line.position);
    // The line may have left out the position that this would repeat.
    if (std::ranges::count(steps_, after, &Step::before) > 0) return false;
  }
  steps_.push_back({seat, move, std::exchange(stones_, std::move(after))});
  return true;
}

bool Goban::Undo() {
  if (steps_.size() == settled_) return false;
  stones_ = std::move(steps_.back().before);
  steps_.pop_back();
  return true;
}

Goban::Line Goban::LineFor(int seat) const {
  // A search that came near the limit would count on the game's ending there. Leaving out early
  // moves also leaves out the stones that have been captured since.
  const size_t roomy = go_->spec().max_length * 3 / 4;
  for (size_t step = 0; step < steps_.size() && !MovesTwice(seat); ++step) {
    std::vector<Move> moves = MovesFrom(step, seat);
    if (moves.size() > roomy && step + kRecentSteps < steps_.size()) continue;
    if (std::optional<Line> line = Replay(std::move(moves))) return *std::move(line);
  }
  // No part of a legal position has a chain without liberties, and two moves a stone is in limit.
  return Replay(MovesFrom(steps_.size(), seat)).value();
}

int Goban::AreaLead() const {
  std::vector<int8_t> owners(pass());
  LineFor(0).position->Owners(owners);
  return std::accumulate(owners.begin(), owners.end(), 0);
}

bool Goban::MovesTwice(int seat) const {
  return !steps_.empty() && steps_.back().seat == seat && steps_.back().move != pass();
}

std::vector<Move> Goban::MovesFrom(size_t step, int seat) const {
  std::vector<Move> moves;
  const auto give_turn = [&](int to) {
    if (moves.size() % 2 != to) moves.push_back(pass());
  };
  const auto place = [&](int owner, Move move) {
    give_turn(owner);
    moves.push_back(move);
  };
  const Stones& setup = step < steps_.size() ? steps_[step].before : stones_;
  std::array<std::vector<Move>, 2> points;
  for (Move cell = 0; cell < pass(); ++cell) {
    if (setup[cell] != kEmpty) points[setup[cell]].push_back(cell);
  }
  // The line ends with one of the other's stones, if it has any, rather than a pass that it never
  // made.
  std::optional<Move> last;
  if (std::vector<Move>& others = points[1 - seat]; MovesTwice(seat) && !others.empty()) {
    last = others.back();
    others.pop_back();
  }
  for (size_t i = 0; i < std::max(points[0].size(), points[1].size()); ++i) {
    for (const int owner : {0, 1}) {
      if (i < points[owner].size()) place(owner, points[owner][i]);
    }
  }
  if (last) place(1 - seat, *last);
  // Passes are put in only where the turn calls for one, so two never come together.
  for (; step < steps_.size(); ++step) {
    if (steps_[step].move != pass()) place(steps_[step].seat, steps_[step].move);
  }
  give_turn(seat);
  return moves;
}

std::optional<Goban::Line> Goban::Replay(std::vector<Move> moves) const {
  std::unique_ptr<Position> position = go_->Start();
  for (const Move move : moves) {
    if (!position->Allows(move)) return std::nullopt;
    position->Play(move);
    if (position->mover() == kGameOver) return std::nullopt;
  }
  return Line{std::move(moves), std::move(position)};
}

Goban::Stones Goban::StonesOf(const Position& position) const {
  const size_t planes = go_->spec().board->planes;
  std::vector<uint8_t> view(pass() * planes);
  position.Observe(0, view);
  Stones stones(pass(), kEmpty);
  for (Move cell = 0; cell < pass(); ++cell) {
    if (view[cell * planes + Board::kOwnPieces]) stones[cell] = 0;
    if (view[cell * planes + Board::kOtherPieces]) stones[cell] = 1;
  }
  return stones;
}

}  // namespace rlserve::cli
