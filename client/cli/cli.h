// The `rlserve` command line.
#pragma once

#include "client/cli/session.h"

namespace rlserve::cli {

// Runs a command line, and returns the exit status: 1 for a failure and 2 for a mistake in the
// command line itself. Call it before starting any thread, which would take the signals.
int Run(int argc, const char* const* argv, Launcher launch);

}  // namespace rlserve::cli
