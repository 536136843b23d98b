// Making and playing games in tests.
#pragma once

#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "envs/games/game.h"
#include "envs/registry.h"
#include "google/protobuf/util/json_util.h"
#include "rlserve/v1/env.pb.h"
#include "tests/status_matchers.h"

namespace rlserve {

inline v1::EnvConfig ConfigOf(const std::string& id, const std::string& options = "{}") {
  v1::EnvConfig config;
  config.set_id(id);
  EXPECT_TRUE(google::protobuf::util::JsonStringToMessage(options, config.mutable_options()).ok());
  return config;
}

inline std::shared_ptr<const Game> GameNamed(const std::string& id,
                                             const std::string& options = "{}") {
  return Must(MakeGame(BuiltinEnvs(), ConfigOf(id, options)));
}

inline std::unique_ptr<Position> After(const Game& game, const std::vector<Move>& moves) {
  std::unique_ptr<Position> position = game.Start();
  for (const Move move : moves) {
    if (!position->Allows(move)) throw std::runtime_error("illegal: " + game.MoveName(move));
    position->Play(move);
  }
  return position;
}

inline std::vector<Move> Legal(const Game& game, const Position& position) {
  std::vector<Move> moves(game.spec().room_for_moves());
  moves.resize(position.LegalMoves(moves).size());
  return moves;
}

inline std::vector<uint8_t> View(const Game& game, const Position& position, int seat) {
  // Observe must overwrite whatever is there.
  std::vector<uint8_t> view(game.spec().spaces.observation.size(), 7);
  position.Observe(seat, view);
  return view;
}

// The cells that are set in one plane.
inline std::vector<int> Cells(const Game& game, const Position& position, int seat, int plane) {
  const Board& board = *game.spec().board;
  const std::vector<uint8_t> view = View(game, position, seat);
  std::vector<int> cells;
  for (int cell = 0; cell < board.cells(); ++cell) {
    if (view[cell * board.planes + plane]) cells.push_back(cell);
  }
  return cells;
}

}  // namespace rlserve
