// Games, as searches, workers and environments see them.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "core/picture.h"
#include "core/random.h"
#include "core/space.h"

namespace rlserve {

using Move = uint16_t;

// What Position::mover returns when it is no seat's turn. Chance draws a legal move uniformly.
inline constexpr int kChance = -1;
inline constexpr int kGameOver = -2;
// In place of a seat: someone who sees only what all the seats do.
inline constexpr int kOnlooker = -3;

// A reflection or rotation that keeps the rules: where it takes each cell, and each move.
struct Symmetry {
  std::vector<uint16_t> cells;
  std::vector<Move> moves;
};

// The grid of a game that tree search takes: two seats, no chance, nothing hidden, and payoffs of
// 1, 0 or -1 that sum to 0. Its observation is [height, width, planes] of 0 or 1, top row first.
struct Board {
  // Every board's first planes. The others are the game's own, and a symmetry moves them alike.
  enum Plane : uint8_t { kOwnPieces, kOtherPieces, kPlayableCells };

  int cells() const { return height * width; }

  int height = 0;
  int width = 0;
  int planes = 0;
  // For each cell, the move that puts a piece there while the cell is playable.
  std::vector<Move> cell_moves;
  // The identity comes first.
  std::vector<Symmetry> symmetries;
};

struct GameSpec {
  int room_for_moves() const { return std::max(moves, chance_moves); }

  std::string id;
  int seats = 2;
  // The seats' moves are numbered from 0 up to this.
  int moves = 0;
  // No game has more moves, counting those of chance.
  int max_length = 0;
  // What one seat sees, as a single leaf of bytes, and Discrete(moves).
  Spaces spaces;
  std::optional<Board> board;
  // Those of chance are numbered from 0 up to this. 0 stands for `moves`.
  int chance_moves = 0;
  // Some seat may not see all that has happened.
  bool hidden = false;
};

// The state of one game. A seat may move twice in a row. Simultaneous moves are turns whose choices
// stay out of the other seats' views until all have chosen. It must not outlive its Game.
class Position {
 public:
  virtual ~Position() = default;

  virtual std::unique_ptr<Position> Clone() const = 0;
  // `other` is of the same game. It reuses this one's memory.
  virtual void Assign(const Position& other) = 0;

  // A seat, kChance or kGameOver.
  virtual int mover() const = 0;
  // Fills the front of `room`, which has a place for each of the mover's moves, in rising order,
  // and returns that part. It is empty only if the game is over.
  virtual std::span<Move> LegalMoves(std::span<Move> room) const = 0;
  // Takes any number.
  virtual bool Allows(int64_t move) const = 0;
  // `move` must be legal.
  virtual void Play(Move move) = 0;
  // Once the game is over.
  virtual double Payoff(int seat) const = 0;

  // Overwrites `view` with an element of the observation space.
  virtual void Observe(int seat, std::span<uint8_t> view) const = 0;
  // What `seat` may see, for a terminal, with the names of the moves around a board.
  virtual std::string ToString(int seat) const = 0;
  std::string ToString() const { return ToString(kOnlooker); }
  // What `seat` may see, and no more. On its turn, the picture offers its legal moves.
  virtual Picture Draw(int seat) const = 0;

  // While the game is not over: a legal move, uniformly, except that a game may leave out those
  // that keep random play from ending sensibly, such as filling one's own eye.
  virtual Move RandomMove(Random& random) const = 0;
  // Plays such moves until the game is over.
  virtual void PlayOut(Random& random) = 0;

  // For a game with a board, while it is not over: a move that ends it in the mover's favour.
  virtual std::optional<Move> WinningMove() const = 0;
  // For a game with a board: for each cell, 1 if it counts as seat 0's, -1 as seat 1's, or 0.
  virtual void Owners(std::span<int8_t> cells) const = 0;
};

// A game with its options fixed. Immutable and thread-safe.
class Game {
 public:
  virtual ~Game() = default;

  virtual const GameSpec& spec() const = 0;
  virtual std::unique_ptr<Position> Start() const = 0;

  // What people call a seat's move: "3", "D4" or "pass".
  virtual std::string MoveName(Move move) const = 0;
};

}  // namespace rlserve
