// Rated games between two players.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "absl/functional/function_ref.h"
#include "agents/games/elo.h"
#include "agents/search/arena.h"

namespace rlserve {

// Two games for each random opening, numbered from 0: `player` has seat 0 in the even ones and seat
// 1 in the odd ones. Both sides play their best, without noise.
std::vector<GamePlan> PlanMatch(const Game& game, Player player, Player opponent, int openings,
                                Random& random);

// The score of the player of such a match. If `stop` cuts it short there is none, since the games
// that end first are no fair sample.
std::optional<Score> PlayMatch(Arena& arena, std::span<const GamePlan> plans,
                               absl::FunctionRef<bool()> stop);

}  // namespace rlserve
