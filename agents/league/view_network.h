// The network that every player of a league has weights for.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "agents/league/view_table.h"
#include "agents/nn/network.h"
#include "envs/games/game.h"

namespace rlserve {

// A perceptron from a seat's view to a logit for each move and then a value, in units of
// `payoff_scale()`. With weights of 0 it plays uniformly. Immutable.
class ViewNetwork {
 public:
  // So many rows of a small network stay in the cache from one layer to the next.
  static constexpr int kRowsPerPass = 192;

  static absl::StatusOr<std::shared_ptr<const ViewNetwork>> Make(std::shared_ptr<const Game> game,
                                                                 std::vector<int> hidden,
                                                                 Allowance allowance = {});

  const Game& game() const { return *game_; }
  int moves() const { return game_->spec().moves; }
  const Network& layers() const { return layers_; }
  const std::vector<int>& hidden() const { return hidden_; }
  // The root mean square and the largest size of the payoffs of random play. On a board both are 1.
  double payoff_scale() const { return payoff_scale_; }
  double stake() const { return stake_; }

  // A pass whose inputs are the views from `first` on, as many as there are or as fit.
  Pass Prepare(const ViewTable& views, int first, std::vector<float>& workspace) const;
  // [rows, moves + 1], from [rows, the size of a view] of floats.
  Symbol Export(std::span<const float> weights, Symbol views) const;

 private:
  ViewNetwork(std::shared_ptr<const Game> game, std::vector<int> hidden, Network layers);

  const std::shared_ptr<const Game> game_;
  const std::vector<int> hidden_;
  const Network layers_;
  // What brings each byte of a view to at most 1.
  std::vector<float> factors_;
  double payoff_scale_ = 1;
  double stake_ = 1;
};

}  // namespace rlserve
