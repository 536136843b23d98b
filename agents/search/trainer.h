// Fitting a residual network to a window of games.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "agents/nn/muon.h"
#include "agents/search/example.h"
#include "agents/search/window.h"

namespace rlserve {

class Team;

// Cross-entropies, in nats.
struct GameLosses {
  void Serialize(Archive& archive);

  double policy = 0;
  double value = 0;
  // The mean over the cells.
  double ownership = 0;
};

struct LossWeights {
  float policy = 1;
  float value = 1;
  float ownership = 1;
};

// Adds an example's losses to `losses`, and overwrites `gradient` with the derivatives of their
// weighted sum. Both spans are one row of a network that has `moves` moves.
void AddLosses(const Example& example, int moves, const LossWeights& weights,
               std::span<const float> outputs, std::span<float> gradient, GameLosses& losses);

// Not thread-safe.
class GameTrainer {
 public:
  struct Options {
    int batch_size = 1;
    double discount = 1;
    double lambda = 1;
    double value_weight = 1;
    double ownership_weight = 1;
    double weight_decay = 0;
    // Shares the work, which does not change the result.
    Team* team = nullptr;
  };

  // `game` outlives it.
  GameTrainer(const Game& game, ResidualNetwork network, const Options& options, Random& random);

  // One step on one batch. Returns false if it has diverged.
  [[nodiscard]] bool Update(const Window& window, double learning_rate, Random& random);

  const ResidualNetwork& network() const { return network_; }
  std::span<const float> parameters() const { return parameters_; }
  int64_t updates() const { return optimizer_.steps(); }
  // Means over the recent batches.
  const GameLosses& losses() const { return losses_; }

  void Serialize(Archive& archive);

 private:
  struct Shard {
    ExampleMaker maker;
    std::vector<Example> examples;
    Random random = Random();
    Floats workspace = {};
    Floats gradient = {};
    GameLosses losses = {};
  };

  void Differentiate(const Window& window, Shard& shard) const;

  const GameSpec& spec_;
  const ResidualNetwork network_;
  const Options options_;
  Floats parameters_;
  Floats kernels_;
  Muon optimizer_;
  GameLosses losses_;
  std::vector<Shard> shards_;
};

}  // namespace rlserve
