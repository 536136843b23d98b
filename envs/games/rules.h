// What the author of a game writes: plain rules over a plain state. GameOf adds the rest.
//
//   struct Rules {
//     struct State { ... };  // Copyable. A default one is the start.
//
//     GameSpec Spec() const;  // All but the id.
//     int Mover(const State&) const;
//     // The game is not over, and the move is one that the spec gives the mover.
//     bool Allows(const State&, Move) const;
//     void Play(State&, Move) const;
//     double Payoff(const State&, int seat) const;
//     // `view` comes as zeros.
//     void Observe(const State&, int seat, std::span<uint8_t> view) const;
//     // In a game with hidden information, it also takes the seat, which may be kOnlooker.
//     std::string ToString(const State&) const;
//   };
//
// Rules may also have Position's LegalMoves, RandomMove, PlayOut, WinningMove, Owners and Draw,
// each with the state as its first argument, and Game's MoveName. The first four are called only
// while the game is not over. Those left out are derived from the rest.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "envs/drawing/generic.h"
#include "envs/games/game.h"

namespace rlserve {

// The first of `moves` moves that ends the game in the mover's favour.
template <class Rules>
std::optional<Move> TryEachMove(const Rules& rules, const typename Rules::State& state, int moves) {
  const int mover = rules.Mover(state);
  typename Rules::State next;
  for (Move move = 0; move < moves; ++move) {
    if (!rules.Allows(state, move)) continue;
    next = state;
    rules.Play(next, move);
    if (rules.Mover(next) == kGameOver && rules.Payoff(next, mover) > 0) return move;
  }
  return std::nullopt;
}

template <class Rules>
class GameOf final : public Game {
 public:
  GameOf(std::string id, Rules rules) : rules_(std::move(rules)), spec_(rules_.Spec()) {
    spec_.id = std::move(id);
  }

  const GameSpec& spec() const override { return spec_; }
  std::unique_ptr<Position> Start() const override { return std::make_unique<PositionOf>(*this); }

  std::string MoveName(Move move) const override {
    if constexpr (requires { &Rules::MoveName; }) {
      return rules_.MoveName(move);
    } else {
      return std::to_string(move);
    }
  }

 private:
  class PositionOf;

  const Rules rules_;
  GameSpec spec_;
};

template <class Rules>
class GameOf<Rules>::PositionOf final : public Position {
 public:
  explicit PositionOf(const GameOf& game) : game_(game) {}

  std::unique_ptr<Position> Clone() const override { return std::make_unique<PositionOf>(*this); }
  void Assign(const Position& other) override {
    state_ = static_cast<const PositionOf&>(other).state_;
  }

  int mover() const override { return rules().Mover(state_); }

  std::span<Move> LegalMoves(std::span<Move> room) const override {
    if (over()) return {};
    if constexpr (requires { &Rules::LegalMoves; }) {
      return rules().LegalMoves(state_, room);
    } else {
      size_t count = 0;
      for (int move = 0, moves = move_count(); move < moves; ++move) {
        room[count] = static_cast<Move>(move);
        count += rules().Allows(state_, static_cast<Move>(move));
      }
      return room.first(count);
    }
  }

  bool Allows(int64_t move) const override {
    return move >= 0 && move < move_count() && !over() &&
           rules().Allows(state_, static_cast<Move>(move));
  }

  void Play(Move move) override { rules().Play(state_, move); }
  double Payoff(int seat) const override { return rules().Payoff(state_, seat); }

  void Observe(int seat, std::span<uint8_t> view) const override {
    std::ranges::fill(view, 0);
    rules().Observe(state_, seat, view);
  }

  std::string ToString([[maybe_unused]] int seat) const override {
    if constexpr (requires { rules().ToString(state_, seat); }) {
      return rules().ToString(state_, seat);
    } else {
      return rules().ToString(state_);
    }
  }

  Picture Draw(int seat) const override {
    if constexpr (requires { &Rules::Draw; }) {
      return rules().Draw(state_, seat);
    } else {
      return DrawView(spec(), *this, seat);
    }
  }

  Move RandomMove(Random& random) const override {
    if constexpr (requires { &Rules::RandomMove; }) {
      return rules().RandomMove(state_, random);
    } else {
      while (true) {
        const auto move = static_cast<Move>(random.Below(move_count()));
        if (rules().Allows(state_, move)) return move;
      }
    }
  }

  void PlayOut(Random& random) override {
    if constexpr (requires { &Rules::PlayOut; }) {
      if (!over()) rules().PlayOut(state_, random);
    } else {
      while (!over()) Play(RandomMove(random));
    }
  }

  std::optional<Move> WinningMove() const override {
    if constexpr (requires { &Rules::WinningMove; }) {
      return rules().WinningMove(state_);
    } else {
      return TryEachMove(rules(), state_, spec().moves);
    }
  }

  // Unless the rules say otherwise, a cell belongs to the seat whose piece is on it.
  void Owners(std::span<int8_t> cells) const override {
    if constexpr (requires { &Rules::Owners; }) {
      rules().Owners(state_, cells);
    } else {
      std::vector<uint8_t> view(spec().spaces.observation.size());
      Observe(0, view);
      for (size_t cell = 0; cell < cells.size(); ++cell) {
        const uint8_t* planes = &view[cell * spec().board->planes];
        cells[cell] = static_cast<int8_t>(planes[Board::kOwnPieces] - planes[Board::kOtherPieces]);
      }
    }
  }

 private:
  const Rules& rules() const { return game_.rules_; }
  const GameSpec& spec() const { return game_.spec_; }
  bool over() const { return mover() == kGameOver; }
  int move_count() const {
    return spec().chance_moves > 0 && mover() == kChance ? spec().chance_moves : spec().moves;
  }

  const GameOf& game_;
  typename Rules::State state_ = {};
};

template <class Rules>
std::shared_ptr<const Game> GameWith(std::string id, Rules rules = {}) {
  return std::make_shared<const GameOf<Rules>>(std::move(id), std::move(rules));
}

}  // namespace rlserve
