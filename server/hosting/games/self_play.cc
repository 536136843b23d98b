#include "server/hosting/games/self_play.h"

#include <algorithm>
#include <utility>

#include "agents/league/league_learner.h"
#include "agents/search/search_learner.h"
#include "core/status.h"
#include "core/team.h"
#include "server/hosting/agent/agent.h"

namespace rlserve {

SelfPlay::SelfPlay(Agent& agent, Team& team)
    : agent_(agent), team_(team), searcher_(AsSearcher(agent.games())) {
  if (searcher_ == nullptr) return;
  arenas_.resize(std::min(team.size(), searcher_->games_per_round()));
  finished_.resize(searcher_->games_per_round());
}

absl::StatusOr<SelfPlay::Progress> SelfPlay::Advance(int64_t limit,
                                                     absl::FunctionRef<bool()> stopped,
                                                     absl::FunctionRef<bool()> out_of_time) {
  int64_t version = 0;
  {
    const Agent::Turn state = agent_.Lock();
    Inbox& inbox = state->inbox;
    RETURN_IF_ERROR(inbox.failure());
    double& uncounted = state->uncounted_steps;
    if (uncounted >= 1) {
      const int64_t steps = std::min(limit, static_cast<int64_t>(uncounted));
      uncounted -= static_cast<double>(steps);
      state->run.steps += steps;
      return Progress{.steps = steps};
    }
    if (agent_.games()->update_due()) {
      RETURN_IF_ERROR(inbox.Practise());
      uncounted += agent_.games()->rules().positions_per_update;
      return Progress{};
    }
    if (searcher_ == nullptr) {
      ASSIGN_OR_RETURN(const LeagueRound round, inbox.PlayRound(stopped));
      uncounted += static_cast<double>(round.steps);
      return Progress{.games = round.games, .moves = round.moves};
    }
    if (undelivered_ == 0) {
      seed_ = Random(agent_.blueprint().seed(), kSelfPlayStream).Next() + inbox.transitions();
      begun_ = 0;
      undelivered_ = std::ssize(finished_);
    }
    version = inbox.policy_version();
  }
  Play([&] { return agent_.policy_version() != version || stopped() || out_of_time(); });
  return stopped() ? Progress{} : Deliver();
}

// A game depends on its number and the model alone, so it does not matter which thread plays it.
void SelfPlay::Play(absl::FunctionRef<bool()> pause) {
  const std::shared_ptr<const Game>& game = searcher_->rules().game;
  const std::shared_ptr<const Model> model = searcher_->model();
  const auto next = [&]() -> std::optional<GamePlan> {
    const int64_t number = begun_++;
    if (number >= searcher_->games_per_round()) return std::nullopt;
    return PlanSelfPlay(*game, searcher_->self_play(), model, seed_, number);
  };
  const auto keep = [&](int64_t number, GameRecord record) {
    finished_[number] = std::move(record);
  };
  team_.Run(static_cast<int>(arenas_.size()), [&](int shard) {
    if (arenas_[shard] == nullptr) arenas_[shard] = std::make_unique<Arena>(game);
    arenas_[shard]->Play(next, keep, pause);
  });
}

absl::StatusOr<SelfPlay::Progress> SelfPlay::Deliver() {
  Progress progress;
  const Agent::Turn state = agent_.Lock();
  for (std::optional<GameRecord>& game : finished_) {
    if (!game) continue;
    --undelivered_;
    ++progress.games;
    progress.moves += std::ssize(game->moves);
    RETURN_IF_ERROR(state->inbox.AcceptGame(*std::exchange(game, std::nullopt)));
  }
  return progress;
}

}  // namespace rlserve
