// Who takes the other seats when a game is an environment. All but a random player need agents/,
// so whoever hosts the environment supplies them.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/allowance.h"
#include "core/random.h"
#include "envs/games/game.h"

namespace rlserve {

// Immutable and thread-safe.
class Opponent {
 public:
  virtual ~Opponent() = default;

  // How many numbers it carries from one of its moves to the next.
  virtual int memory_size() const { return 0; }
  // A legal move for the seat whose turn it is. All randomness comes from `random`. `memory`
  // belongs to that seat, and is empty at the start of a game.
  virtual Move Choose(const Position& position, std::vector<float>& memory,
                      Random& random) const = 0;
  // Tells apart those that one request can bring: the versions of an agent.
  virtual uint32_t checksum() const = 0;
};

struct OpponentRequest {
  std::shared_ptr<const Game> game;
  std::string agent;  // Empty for a search with random rollouts.
  int simulations = 0;
};

// Reserves what `opponent` needs in order to search, if it does.
absl::Status AdmitSearch(const OpponentRequest& opponent, Allowance allowance);

// Thread-safe.
class Opponents {
 public:
  virtual ~Opponents() = default;

  // It does not change, even if its agent goes on to learn or is deleted.
  virtual absl::StatusOr<std::shared_ptr<const Opponent>> Find(
      const OpponentRequest& request) const = 0;
};

}  // namespace rlserve
