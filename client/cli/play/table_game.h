// Games with hidden information between a person at a terminal and an agent.
#pragma once

#include <cstdint>

#include "absl/status/statusor.h"
#include "client/cli/play/remote_player.h"
#include "client/cli/play/terminal_game.h"
#include "client/cpp/client.h"

namespace rlserve::cli {

// The server deals, so this process never holds more than the person's view. The person has `seat`,
// and the agent any other. The result has only the person's moves, and the sum of the payoffs.
absl::StatusOr<PlayedGame> PlayAtTable(const Client& client, const RemotePlayer& agent, int seat,
                                       int64_t games, const Console& console);

}  // namespace rlserve::cli
