// The whole `rlserve` program as a library, for those who bring environments, games or algorithms
// of their own. docs/extending.md has an example.
#pragma once

#include <functional>

#include "agents/registry.h"
#include "envs/add.h"

namespace rlserve {

// Runs a command line, and returns its exit status. The two functions add to what is built in; a
// name that is taken is an error. Call it before starting any thread, which would take the signals.
int Main(int argc, const char* const* argv,
         const std::function<void(EnvRegistry&)>& add_envs = nullptr,
         const std::function<void(AlgorithmRegistry&)>& add_algorithms = nullptr);

}  // namespace rlserve
