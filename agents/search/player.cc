#include "agents/search/player.h"

#include "agents/search/search.h"

namespace rlserve {

absl::StatusOr<SearchResult> Think(const Game& game, const Position& position, const Player& player,
                                   Random& random, absl::FunctionRef<bool()> cancelled) {
  const bool has_network = player.model != nullptr;
  Evaluator evaluator(game.spec(), has_network ? int64_t{2} * player.search.simulations : 0);
  const auto ask = [&](const Position& leaf, Opinion& opinion) {
    return evaluator.Ask(*player.model, leaf, opinion);
  };
  Search search(game);
  search.Reset(position);
  search.Begin(player.search, has_network);
  while (!search.Advance(ask, random)) {
    if (cancelled()) return absl::CancelledError("the search was cancelled");
    evaluator.Run();
  }
  return search.Result(random);
}

}  // namespace rlserve
