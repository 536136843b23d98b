// Games, models and records for the tests of self-play.
#pragma once

#include <algorithm>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "agents/games/game_record.h"
#include "agents/search/model.h"
#include "core/archive.h"
#include "envs/games/board.h"
#include "envs/games/rules.h"
#include "tests/envs/games/games.h"
#include "tests/status_matchers.h"

namespace rlserve {

// A game written out as its tree. Each state lists where its moves lead, and state 0 is the start.
struct Script {
  static constexpr int kMoves = 4;

  struct Entry {
    int mover;
    std::vector<int> next = {};
    int payoff = 0;
  };
  struct State {
    int index = 0;
  };

  GameSpec Spec() const { return BoardGameSpec(ColumnBoard(3, kMoves, 3), kMoves, 12); }
  int Mover(const State& state) const { return entries[state.index].mover; }
  bool Allows(const State& state, Move move) const {
    return move < entries[state.index].next.size();
  }
  void Play(State& state, Move move) const { state.index = entries[state.index].next[move]; }
  double Payoff(const State& state, int seat) const {
    return (seat == 0 ? 1 : -1) * entries[state.index].payoff;
  }
  void Observe(const State& state, int /*seat*/, std::span<uint8_t> view) const {
    view[state.index] = 1;
  }
  std::string ToString(const State& state) const { return std::to_string(state.index); }

  std::vector<Entry> entries;
};

// Seat 0 either draws with move 0, or keeps the turn with move 1 and can then win with move 1.
inline std::shared_ptr<const Game> ExtraTurnGame() {
  return GameWith(
      "extra-turn",
      Script{
          {{0, {2, 1}}, {0, {3, 4}}, {kGameOver, {}, 0}, {kGameOver, {}, -1}, {kGameOver, {}, 1}}});
}

// A network whose opinions differ from position to position, and from seed to seed.
inline std::shared_ptr<const Model> RandomModel(const Game& game, uint64_t seed) {
  const ResidualNetwork network = Must(NetworkFor(game.spec(), 1, 16));
  Random random(seed);
  Floats parameters(network.parameter_count());
  for (float& parameter : parameters) parameter = static_cast<float>(0.08 * random.Normal());
  return std::make_shared<const Model>(network, parameters, 7);
}

// As if each search had been sure of the move that was played, and had found a value of 0.
inline GameRecord RecordOf(const Game& game, const std::vector<Move>& moves) {
  GameRecord record{.moves = moves, .result = static_cast<int>(After(game, moves)->Payoff(0))};
  record.values.resize(moves.size());
  record.policies.resize(moves.size() * game.spec().moves);
  for (size_t ply = 0; ply < moves.size(); ++ply) {
    record.policies[ply * game.spec().moves + moves[ply]] = 10;
  }
  return record;
}

// Seat 0's value by minimax. See ForEachPosition.
template <class Visit>
int Solve(const Game& game, const Position& position, std::map<std::string, int>& values,
          Visit visit) {
  if (position.mover() == kGameOver) return static_cast<int>(position.Payoff(0));
  const std::string key = position.ToString();
  if (values.contains(key)) return values[key];
  const int sign = position.mover() == 0 ? 1 : -1;
  std::vector<int> outcomes(game.spec().moves, -2);
  for (Move move = 0; move < game.spec().moves; ++move) {
    if (!position.Allows(move)) continue;
    const std::unique_ptr<Position> next = position.Clone();
    next->Play(move);
    outcomes[move] = sign * Solve(game, *next, values, visit);
  }
  visit(position, outcomes);
  return values[key] = sign * std::ranges::max(outcomes);
}

// Calls visit(position, what each move is worth to the mover, or -2 if it is illegal) once for each
// unfinished position.
template <class Visit>
void ForEachPosition(const Game& game, Visit visit) {
  std::map<std::string, int> values;
  Solve(game, *game.Start(), values, visit);
}

}  // namespace rlserve
