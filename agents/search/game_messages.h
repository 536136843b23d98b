// Games, and the way to play them, as the messages that the server and its workers exchange.
#pragma once

#include <memory>

#include "absl/status/statusor.h"
#include "agents/search/search_learner.h"
#include "core/status.h"
#include "rlserve/v1/self_play_service.pb.h"

namespace rlserve {

// In one SubmitGames call.
inline constexpr int kMaxSubmittedGames = 1024;

v1::GameRecord RecordToProto(const GameRecord& record);
// The result has passed CheckRecord, whose errors it gives.
absl::StatusOr<GameRecord> RecordFromProto(const Game& game, const v1::GameRecord& message);

// Fills in the fields of `work` that say how to play.
void WriteOptions(const SelfPlayOptions& options, v1::Work& work);
absl::StatusOr<SelfPlayOptions> ReadOptions(const v1::Work& work);

absl::StatusOr<SearchOptions::Root> RootFromProto(v1::RootSelection selection);

// Where `moves`, which may be any integers, lead from the start. An error names the first that is
// illegal.
template <class Moves>
absl::StatusOr<std::unique_ptr<Position>> PositionAfter(const Game& game, const Moves& moves) {
  std::unique_ptr<Position> position = game.Start();
  for (int index = 0; const int64_t move : moves) {
    if (position->mover() == kGameOver) {
      return Invalid("moves[", index, "] is ", move, ", but the game is over by then");
    }
    if (!position->Allows(move)) {
      return Invalid("moves[", index, "] is ", move, ", which is not legal there; ", game.spec().id,
                     " has the moves 0 to ", game.spec().moves - 1);
    }
    position->Play(static_cast<Move>(move));
    ++index;
  }
  return position;
}

}  // namespace rlserve
