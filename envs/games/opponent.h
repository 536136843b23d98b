// Who takes the other seats when a game is an environment. All but a random player need agents/,
// so whoever hosts the environment supplies them.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "core/random.h"
#include "envs/games/game.h"

namespace rlserve {

// Immutable and thread-safe.
class Opponent {
 public:
  virtual ~Opponent() = default;

  // A legal move for the seat whose turn it is. All randomness comes from `random`.
  virtual Move Choose(const Position& position, Random& random) const = 0;
  // Tells apart those that one request can bring: the versions of an agent.
  virtual uint32_t checksum() const = 0;
};

struct OpponentRequest {
  std::shared_ptr<const Game> game;
  std::string agent;  // Empty for a search with random rollouts.
  int simulations = 0;
};

// Thread-safe.
class Opponents {
 public:
  virtual ~Opponents() = default;

  // It does not change, even if its agent goes on to learn or is deleted.
  virtual absl::StatusOr<std::shared_ptr<const Opponent>> Find(
      const OpponentRequest& request) const = 0;
};

}  // namespace rlserve
