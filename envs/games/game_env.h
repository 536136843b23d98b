// A game as an ordinary masked environment: the caller has one seat, and an opponent the others.
#pragma once

#include <memory>

#include "absl/status/statusor.h"
#include "envs/env.h"
#include "envs/games/game.h"
#include "envs/games/opponent.h"
#include "rlserve/v1/game_options.pb.h"

namespace rlserve {

v1::SeatingOptions DefaultSeating();

// Every seat must get a turn in every game. `opponents` is asked anew for each batch and at no
// other time, so an environment can be described while its opponent is missing. If it is null,
// only batches against the random player can be made.
absl::StatusOr<std::shared_ptr<const Env>> MakeGameEnv(std::shared_ptr<const Game> game,
                                                       const v1::SeatingOptions& seating,
                                                       const Opponents* opponents, EnvSpec spec);

}  // namespace rlserve
