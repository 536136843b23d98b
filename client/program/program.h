// The whole `rlserve` program as a library, for those who bring environments, games or algorithms
// of their own. docs/extending.md has an example.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <utility>

#include "agents/registry.h"
#include "envs/batched.h"
#include "envs/games/board.h"
#include "envs/games/rules.h"
#include "envs/registry.h"

namespace rlserve {

// Runs a command line, and returns its exit status. The two functions add to what is built in; a
// name that is taken is an error. Call it before starting any thread, which would take the signals.
int Main(int argc, const char* const* argv,
         const std::function<void(EnvRegistry&)>& add_envs = nullptr,
         const std::function<void(AlgorithmRegistry&)>& add_algorithms = nullptr);

// Adds `type`, which has `make` or `make_game`, as one that takes no options of its own.
void AddWithoutOptions(EnvRegistry& registry, EnvType type);

// An environment without options. `rules` are as envs/dynamics.h describes, and also have
// `EnvSpec Spec() const`, which gives `spaces` and perhaps `masked`, `info_keys` and `slow`.
template <class Rules>
void AddEnv(EnvRegistry& registry, EnvType type, Rules rules) {
  type.make = [rules = std::move(rules)](const google::protobuf::Message&, EnvSpec spec) {
    EnvSpec own = rules.Spec();
    spec.spaces = std::move(own.spaces);
    spec.masked = own.masked;
    spec.info_keys = std::move(own.info_keys);
    spec.slow = own.slow;
    return Batched(std::move(spec), rules);
  };
  AddWithoutOptions(registry, std::move(type));
}

// A game without options. `rules` are as envs/games/rules.h describes.
template <class Rules>
void AddGame(EnvRegistry& registry, EnvType type, Rules rules) {
  type.make_game = [rules = std::move(rules)](const google::protobuf::Message&, std::string id) {
    return GameWith(std::move(id), rules);
  };
  AddWithoutOptions(registry, std::move(type));
}

}  // namespace rlserve
