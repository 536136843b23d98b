// Who plays whom in a league's next round, which is all that a worker needs.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "agents/games/game_learner.h"
#include "agents/league/court.h"
#include "agents/league/view_network.h"
#include "agents/nn/floats.h"

namespace rlserve {

class Archive;

struct Lineup {
  struct Bout {
    void Serialize(Archive& archive);

    Floats weights;
    int64_t opponent = 0;
    // Empty if the member is its own opponent.
    Floats opponent_weights;
  };

  // DATA_LOSS unless `bytes` are a saved lineup for this game.
  static absl::StatusOr<Lineup> FromBytes(std::shared_ptr<const Game> game,
                                          absl::string_view bytes);
  std::string ToBytes() const;
  Edition edition() const;
  // Of a game that was played in a member's bout.
  GameRecord Record(int member, const PlayedGame& game) const;

  std::shared_ptr<const ViewNetwork> network;
  // How many its league had published before it.
  int64_t version = 0;
  // By the members' numbers.
  std::vector<Bout> bouts;
};

}  // namespace rlserve
