#include "agents/league/view_network.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "agents/export/symbol.h"
#include "core/status.h"

namespace rlserve {
namespace {

constexpr int kRandomGames = 2000;

}  // namespace

absl::StatusOr<std::shared_ptr<const ViewNetwork>> ViewNetwork::Make(
    std::shared_ptr<const Game> game, std::vector<int> hidden, Allowance allowance) {
  const GameSpec& spec = game->spec();
  ASSIGN_OR_RETURN(Network layers, Network::Make({.inputs = spec.spaces.observation.size(),
                                                  .hidden = hidden,
                                                  .outputs = spec.moves + 1},
                                                 allowance));
  return std::shared_ptr<const ViewNetwork>(
      new ViewNetwork(std::move(game), std::move(hidden), std::move(layers)));
}

ViewNetwork::ViewNetwork(std::shared_ptr<const Game> game, std::vector<int> hidden, Network layers)
    : game_(std::move(game)), hidden_(std::move(hidden)), layers_(std::move(layers)) {
  const GameSpec& spec = game_->spec();
  for (const double high : spec.spaces.observation.high()) {
    factors_.push_back(static_cast<float>(1 / std::max(high, 1.0)));
  }
  if (spec.board) return;
  // The seed is fixed, so that these depend on the game alone.
  Random random(0);
  double squares = 0;
  double largest = 0;
  for (int played = 0; played < kRandomGames; ++played) {
    const std::unique_ptr<Position> position = game_->Start();
    position->PlayOut(random);
    const double payoff = position->Payoff(played % spec.seats);
    squares += payoff * payoff;
    largest = std::max(largest, std::abs(payoff));
  }
  if (largest == 0) return;
  payoff_scale_ = std::sqrt(squares / kRandomGames);
  stake_ = largest;
}

Pass ViewNetwork::Prepare(const ViewTable& views, int first, std::vector<float>& workspace) const {
  const Pass pass = layers_.Prepare(std::min(kRowsPerPass, views.size() - first), workspace);
  for (int row = 0; row < pass.rows; ++row) {
    const std::span<const uint8_t> view = views.view(first + row);
    float* const inputs = &pass.inputs[row * view.size()];
    for (size_t i = 0; i < view.size(); ++i) inputs[i] = factors_[i] * static_cast<float>(view[i]);
  }
  return pass;
}

Symbol ViewNetwork::Export(std::span<const float> weights, Symbol views) const {
  return layers_.Export(weights, views * std::vector<double>(factors_.begin(), factors_.end()));
}

}  // namespace rlserve
