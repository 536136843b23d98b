// A Go board as GTP sees it.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "envs/games/game.h"

namespace rlserve::cli {

// Under GTP either colour may move at any time, and a game never ends. In Go-v0 the seats take
// turns until two passes or a limit on length, so this finds moves of Go-v0 that reach its board.
class Goban {
 public:
  struct Line {
    std::vector<Move> moves;
    std::unique_ptr<Position> position;
  };

  // `go` must outlive it.
  explicit Goban(const Game& go) : go_(&go) {}

  int size() const { return go_->spec().board->width; }
  Move pass() const { return static_cast<Move>(size() * size()); }
  bool empty() const;

  // False, changing nothing, if the point is taken or the move is suicide or repeats a position.
  bool Play(int seat, Move move);
  // False if there is no move to take back.
  bool Undo();
  // The moves so far can no longer be taken back, as those of a handicap.
  void Settle() { settled_ = steps_.size(); }

  // An unfinished game with this board, in which it is the turn of `seat`. It ends with a pass
  // only if the other seat made one, or has no stone.
  Line LineFor(int seat) const;
  // Black's area less White's, with every stone alive.
  int AreaLead() const;

 private:
  // The seat whose stone is on each cell, or kEmpty.
  using Stones = std::vector<int8_t>;
  static constexpr int8_t kEmpty = -1;

  struct Step {
    int seat = 0;
    Move move = 0;
    Stones before;
  };

  // Whether the last step was a stone of its own.
  bool MovesTwice(int seat) const;
  // Sets up the board from before a step, and plays on from there.
  std::vector<Move> MovesFrom(size_t step, int seat) const;
  std::optional<Line> Replay(std::vector<Move> moves) const;
  Stones StonesOf(const Position& position) const;

  const Game* go_;
  Stones stones_ = Stones(pass(), kEmpty);
  std::vector<Step> steps_;
  size_t settled_ = 0;
};

}  // namespace rlserve::cli
