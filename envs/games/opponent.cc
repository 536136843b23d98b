#include "envs/games/opponent.h"

#include "core/limits.h"
#include "core/status.h"

namespace rlserve {

absl::Status AdmitSearch(const OpponentRequest& opponent, Allowance allowance) {
  RETURN_IF_ERROR(
      allowance.limits().Check(&Limits::search_simulations, opponent.simulations, "simulations"));
  // It thinks about one game at a time, and a simulation adds a node for each move.
  constexpr double kBytesPerNode = 32;
  return allowance.Reserve(kBytesPerNode * opponent.game->spec().moves * opponent.simulations,
                           "its opponent's search");
}

}  // namespace rlserve
