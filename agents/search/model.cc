#include "agents/search/model.h"

#include <functional>
#include <string_view>
#include <utility>

#include "core/archive.h"
#include "core/status.h"

namespace rlserve {
namespace {

struct Stored {
  void Serialize(Archive& archive) { archive(version, blocks, channels, parameters); }

  int64_t version = 0;
  int32_t blocks = 0;
  int32_t channels = 0;
  Floats parameters;
};

}  // namespace

absl::StatusOr<ResidualNetwork> NetworkFor(const GameSpec& game, int blocks, int channels) {
  if (!game.board) {
    return Invalid(game.id,
                   " is not a game for two on a board, with no chance and nothing hidden; ",
                   "league takes any game");
  }
  const Board& board = *game.board;
  return ResidualNetwork::Make({.height = board.height,
                                .width = board.width,
                                .planes = board.planes,
                                .moves = game.moves,
                                .playable_plane = Board::kPlayableCells,
                                .cell_moves = board.cell_moves,
                                .blocks = blocks,
                                .channels = channels});
}

Model::Model(ResidualNetwork network, std::span<const float> parameters, int64_t version)
    : network_(std::move(network)),
      parameters_(parameters.begin(), parameters.end()),
      version_(version),
      fingerprint_(std::hash<std::string_view>()({reinterpret_cast<const char*>(parameters.data()),
                                                  parameters.size_bytes()}) +
                   version) {
  network_.Compile(parameters_, ResidualNetwork::Use::kEvaluation, kernels_);
}

absl::StatusOr<std::shared_ptr<const Model>> Model::FromBytes(const GameSpec& game,
                                                              absl::string_view bytes) {
  Stored stored;
  RETURN_IF_ERROR(LoadFromBytes(bytes, stored));
  absl::StatusOr<ResidualNetwork> network = NetworkFor(game, stored.blocks, stored.channels);
  if (!network.ok() || network->parameter_count() != stored.parameters.size() ||
      !AllFinite(stored.parameters)) {
    return absl::DataLossError(absl::StrCat("these are not weights for ", game.id));
  }
  return std::make_shared<const Model>(*std::move(network), stored.parameters, stored.version);
}

std::string Model::ToBytes() const {
  Stored stored{version_, network_.shape().blocks, network_.shape().channels, parameters_};
  return SaveToBytes(stored);
}

}  // namespace rlserve
