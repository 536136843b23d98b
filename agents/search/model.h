// One version of a self-play agent's network.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "absl/status/statusor.h"
#include "agents/nn/residual.h"
#include "envs/games/game.h"

namespace rlserve {

// The network for a game with a board.
absl::StatusOr<ResidualNetwork> NetworkFor(const GameSpec& game, int blocks, int channels);

// Immutable, so any threads may share it.
class Model {
 public:
  Model(ResidualNetwork network, std::span<const float> parameters, int64_t version);

  // DATA_LOSS unless `bytes` came from ToBytes for this game.
  static absl::StatusOr<std::shared_ptr<const Model>> FromBytes(const GameSpec& game,
                                                                absl::string_view bytes);
  std::string ToBytes() const;

  const ResidualNetwork& network() const { return network_; }
  std::span<const float> parameters() const { return parameters_; }
  std::span<const float> kernels() const { return kernels_; }
  // How many its learner had published before it.
  int64_t version() const { return version_; }
  // A hash of the parameters and the version.
  uint64_t fingerprint() const { return fingerprint_; }

 private:
  ResidualNetwork network_;
  Floats parameters_;
  Floats kernels_;
  int64_t version_;
  uint64_t fingerprint_;
};

}  // namespace rlserve
