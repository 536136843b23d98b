// The Go Text Protocol, version 2: https://www.lysator.liu.se/~gunnar/gtp/
#pragma once

#include <iosfwd>

#include "client/cli/play/remote_player.h"

namespace rlserve::cli {

// Answers commands until `quit` or the end of either stream. Warnings go to `log`.
// FAILED_PRECONDITION unless the agent plays Go.
absl::Status SpeakGtp(RemotePlayer& agent, std::istream& in, std::ostream& out, std::ostream& log);

}  // namespace rlserve::cli
