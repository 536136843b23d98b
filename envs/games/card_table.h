// Showing a game in which each seat holds a card.
#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "core/picture.h"
#include "envs/games/game.h"

namespace rlserve {

// Moves, with their names.
using NamedMoves = std::vector<std::pair<Move, std::string>>;

// What one viewer may see. The text and the picture are made of nothing else.
struct CardTable {
  struct Place {
    std::string card;  // Empty if it is face down.
    int stake = 0;     // 0 in a game without any.
    std::vector<std::string> actions = {};
  };

  std::string ToString() const;
  Picture Draw() const;

  int viewer = kOnlooker;
  NamedMoves offers;
  // If the game has one.
  std::optional<std::string> public_card = {};
  std::vector<Place> places = {};  // By seat.
};

// The legal ones among so many `moves`, if it is the seat's turn.
template <class Rules>
NamedMoves Offers(const Rules& rules, const typename Rules::State& state, int seat, int moves) {
  NamedMoves offers;
  for (Move move = 0; move < moves && rules.Mover(state) == seat; ++move) {
    if (rules.Allows(state, move)) offers.emplace_back(move, rules.MoveName(move));
  }
  return offers;
}

}  // namespace rlserve
