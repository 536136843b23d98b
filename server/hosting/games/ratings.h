// How strong a self-play agent's saved versions are.
#pragma once

#include "absl/status/statusor.h"
#include "agents/search/ladder.h"
#include "rlserve/v1/self_play_service.pb.h"

namespace rlserve {

class Agent;
class Model;

// The stored ladder of an agent that searches, whose latest model is `model`. It leaves
// out any versions that the agent lost by going back to an older checkpoint.
absl::StatusOr<Ladder> LoadLadder(Agent& agent, const Model& model);

// A league's versions; or else the entrants that have played, and random play if any has. The agent
// must learn from games.
absl::StatusOr<v1::GetRatingsResponse> ReadRatings(Agent& agent);

}  // namespace rlserve
