#include "server/services/games/search_call.h"

#include <algorithm>

#include "agents/search/game_messages.h"
#include "agents/search/model.h"
#include "agents/search/tree.h"
#include "core/status.h"
#include "server/services/field_checks.h"

namespace rlserve {
namespace {

// Leaves that wait together are evaluated faster, but chosen without knowing each other's values.
// So they are kept to a small share of the search.
int PendingLeaves(int simulations) { return std::clamp(simulations / 100, 1, 16); }

absl::Status ReadSearchOptions(const v1::SearchRequest& request, const Limits& limits,
                               SearchOptions& options) {
  if (request.has_simulations()) options.simulations = request.simulations();
  RETURN_IF_ERROR(CheckNotNegative(options.simulations, "simulations"));
  RETURN_IF_ERROR(limits.Check(&Limits::search_simulations, options.simulations, "simulations"));
  options.rollout_weight = request.rollout_weight();
  if (!(options.rollout_weight >= 0 && options.rollout_weight <= 1)) {
    return Invalid("rollout_weight is ", options.rollout_weight, ", but takes 0 to 1");
  }
  ASSIGN_OR_RETURN(options.root, RootFromProto(request.root_selection()));
  return absl::OkStatus();
}

}  // namespace

Player PlayerOf(const SearchLearner& learner) {
  return {learner.model(), {.exploration = learner.self_play().search.exploration}};
}

absl::Status AnswerSearch(const Game& game, Player player, const v1::SearchRequest& request,
                          Computation& computation, v1::SearchResponse& response) {
  const Allowance allowance = computation.allowance();
  RETURN_IF_ERROR(ReadSearchOptions(request, allowance.limits(), player.search));
  if (player.model) player.search.pending_leaves = PendingLeaves(player.search.simulations);
  ASSIGN_OR_RETURN(const std::unique_ptr<Position> position, PositionAfter(game, request.moves()));
  if (position->mover() == kGameOver)
    return Invalid("moves end the game, so there is no move to find");

  RETURN_IF_ERROR(computation.AwaitTurn());
  // A simulation adds at most a node for each move, and a growing tree is copied. The network's
  // cache keeps two answers for each.
  const double bytes_each = (2.0 * sizeof(Node) + 2 * sizeof(float)) * game.spec().moves;
  RETURN_IF_ERROR(
      allowance.Reserve(bytes_each * player.search.simulations,
                        absl::StrCat("a search of ", player.search.simulations, " simulations")));
  const auto cancelled = [&] { return computation.Cancelled(); };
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
