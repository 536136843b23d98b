#include "server/services/search_call.h"

#include <algorithm>

#include "agents/search/game_messages.h"
#include "agents/search/model.h"
#include "server/metrics/counters.h"

namespace rlserve {
namespace {

// Leaves that wait together are evaluated faster, but chosen without knowing each other's values.
// So they are kept to a small share of the search.
int PendingLeaves(int simulations) { return std::clamp(simulations / 100, 1, 16); }

absl::Status ReadSearchOptions(const v1::SearchRequest& request, const GameSpec& game,
                               SearchOptions& options) {
  if (request.has_simulations()) options.simulations = request.simulations();
  if (options.simulations < 0) {
    return Invalid("simulations is ", options.simulations, ", but must not be negative");
  }
  const int64_t most =
      std::min<int64_t>(Searches::kMaxSimulations, Searches::kMaxEdges / game.moves);
  if (options.simulations > most) {
    return TooLarge("simulations is ", options.simulations, ", but a search of this ", game.id,
                    " takes at most ", most);
  }
  options.rollout_weight = request.rollout_weight();
  if (!(options.rollout_weight >= 0 && options.rollout_weight <= 1)) {
    return Invalid("rollout_weight is ", options.rollout_weight, ", but takes 0 to 1");
  }
  ASSIGN_OR_RETURN(options.root, RootFromProto(request.root_selection()));
  return absl::OkStatus();
}

}  // namespace

absl::Status Searches::Answer(const Game& game, Player player, const v1::SearchRequest& request,
                              absl::FunctionRef<bool()> cancelled, v1::SearchResponse& response) {
  RETURN_IF_ERROR(ReadSearchOptions(request, game.spec(), player.search));
  if (player.model) player.search.pending_leaves = PendingLeaves(player.search.simulations);
  ASSIGN_OR_RETURN(const std::unique_ptr<Position> position, PositionAfter(game, request.moves()));
  if (position->mover() == kGameOver)
    return Invalid("moves end the game, so there is no move to find");

  const Contribution search(searches_);
  const Contribution tree(edges_, int64_t{player.search.simulations} * game.spec().moves);
  if (searches_ > kMaxSearches || edges_ > kMaxTotalEdges) {
    return TooLarge("the server has no room for another search of this size; try again later");
  }
  Random random(request.seed());
  ASSIGN_OR_RETURN(const SearchResult result, Think(game, *position, player, random, cancelled));
  response.set_action(result.move);
  response.set_value(result.value);
  response.set_proven(result.proven);
  response.mutable_visit_counts()->Assign(result.visit_counts.begin(), result.visit_counts.end());
  response.mutable_priors()->Assign(result.priors.begin(), result.priors.end());
  if (player.model) response.set_version(player.model->version());
  return absl::OkStatus();
}

}  // namespace rlserve
