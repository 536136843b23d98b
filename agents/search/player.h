// Choosing a move by tree search.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "envs/games/game.h"

namespace rlserve {

class Model;

struct SearchOptions {
  enum class Root : uint8_t {
    kPuct,
    // Sequential halving among the best few moves (Danihelka et al., 2022), for small budgets.
    kGumbel,
  };

  // With 0, the move is the network's favourite, or a random one if there is no network.
  int simulations = 800;
  Root root = Root::kPuct;
  // The weight of a move's prior against its value.
  double exploration = 1.5;
  // Perturb the root's priors, as self-play does: with Dirichlet noise under PUCT, and with
  // Gumbel noise otherwise.
  bool noise = false;
  // The share of a leaf's value that comes from a random rollout. Without a network it is 1.
  double rollout_weight = 0;
  // How many of its leaves may wait for the network at once.
  int pending_leaves = 1;

  bool operator==(const SearchOptions&) const = default;
};

struct SearchResult {
  Move move = 0;
  // For the seat that is to move, from -1 to 1.
  double value = 0;
  // The value is exact.
  bool proven = false;
  // A number for every move of the game, which is 0 for an illegal one.
  std::vector<int32_t> visit_counts;
  std::vector<float> priors;
  // The priors as the search improved them: what a network should learn.
  std::vector<float> policy;
};

struct Player {
  // With none, priors are uniform and values come from rollouts.
  std::shared_ptr<const Model> model;
  SearchOptions search;

  bool operator==(const Player&) const = default;
};

// Searches one position of a game with a board, which is not over. Its memory grows with the
// simulations times the legal moves. CANCELLED once `cancelled` says so.
absl::StatusOr<SearchResult> Think(const Game& game, const Position& position, const Player& player,
                                   Random& random, absl::FunctionRef<bool()> cancelled);

}  // namespace rlserve
