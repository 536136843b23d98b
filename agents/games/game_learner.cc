#include "agents/games/game_learner.h"

#include "core/status.h"

namespace rlserve {

absl::Status GameLearner::Rules::CheckKind(const GameRecord& record) const {
  if (record.imitated()) return absl::OkStatus();
  if (!record.league) {
    return members == 0 ? absl::OkStatus() : Invalid("league is missing, but the agent is one");
  }
  if (members == 0) return Invalid("league is set, but the agent is not one");
  if (record.league->member < 0 || record.league->member >= members) {
    return Invalid("league.member is ", record.league->member, ", but takes 0 to ", members - 1);
  }
  return absl::OkStatus();
}

}  // namespace rlserve
