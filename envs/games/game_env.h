// A game as an ordinary masked environment: the caller has one seat, and opponents the others.
#pragma once

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "envs/env.h"
#include "envs/games/game.h"
#include "envs/games/opponent.h"
#include "rlserve/v1/game_options.pb.h"

namespace rlserve {

v1::SeatingOptions DefaultSeating();

// Whether an option is about the environment around a game, and not about the game's rules.
bool IsSeatingOption(const std::string& key);

// A game that ends before the caller's first turn is an episode of one step, which takes any action
// and pays the result. If `opponents` is null and one is needed, the result has its spec but makes
// no batch.
absl::StatusOr<std::shared_ptr<const Env>> MakeGameEnv(std::shared_ptr<const Game> game,
                                                       const v1::SeatingOptions& seating,
                                                       const Opponents* opponents, EnvSpec spec);

}  // namespace rlserve
