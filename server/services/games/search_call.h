// The Search call.
#pragma once

#include "absl/status/status.h"
#include "agents/search/player.h"
#include "rlserve/v1/self_play_service.pb.h"
#include "server/services/computation.h"

namespace rlserve {

class SearchLearner;

// Its latest model, searching as it does in self-play.
Player PlayerOf(const SearchLearner& learner);

// `player` has the model, if there is one, and the options that the request does not set.
absl::Status AnswerSearch(const Game& game, Player player, const v1::SearchRequest& request,
                          Computation& computation, v1::SearchResponse& response);

}  // namespace rlserve
