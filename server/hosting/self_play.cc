#include "server/hosting/self_play.h"

#include <algorithm>
#include <atomic>
#include <utility>

#include "agents/search/game_learner.h"
#include "core/status.h"
#include "core/team.h"
#include "server/hosting/agent.h"

namespace rlserve {

SelfPlay::SelfPlay(Agent& agent, Team& team)
    : agent_(agent),
      team_(team),
      arenas_(std::min(team.size(), agent.games()->rules().games_per_round)) {}

absl::StatusOr<SelfPlay::Progress> SelfPlay::Advance(int64_t limit,
                                                     absl::FunctionRef<bool()> stop) {
  int64_t first_game = 0;
  {
    const Agent::Turn state = agent_.Lock();
    RETURN_IF_ERROR(state->inbox.failure());
    double& uncounted = state->uncounted_steps;
    if (uncounted >= 1) {
      const int64_t steps = std::min(limit, static_cast<int64_t>(uncounted));
      uncounted -= static_cast<double>(steps);
      return Progress{.steps = steps};
    }
    if (agent_.games()->update_due()) {
      RETURN_IF_ERROR(state->inbox.Practise());
      uncounted += agent_.games()->rules().positions_per_update;
      return Progress{};
    }
    first_game = state->inbox.episodes();
  }
  std::vector<GameRecord> games = PlayRound(first_game, stop);
  Progress progress{.games = std::ssize(games)};
  const Agent::Turn state = agent_.Lock();
  for (GameRecord& game : games) {
    progress.moves += std::ssize(game.moves);
    RETURN_IF_ERROR(state->inbox.AcceptGame(std::move(game)));
  }
  return progress;
}

// A game depends on its number and the model alone, so it does not matter which thread plays it.
std::vector<GameRecord> SelfPlay::PlayRound(int64_t first_game, absl::FunctionRef<bool()> stop) {
  const GameLearner::Rules& rules = agent_.games()->rules();
  const std::shared_ptr<const Model> model = agent_.games()->model();
  const uint64_t seed = Random(agent_.blueprint().seed(), kSelfPlayStream).Next();
  std::vector<GameRecord> games(rules.games_per_round);
  std::atomic<int> begun = 0;
  std::atomic<int> finished = 0;
  const auto next = [&]() -> std::optional<GamePlan> {
    const int index = begun++;
    if (index >= rules.games_per_round) return std::nullopt;
    return PlanSelfPlay(*rules.game, rules.self_play, model, seed, first_game + index);
  };
  const auto keep = [&](int64_t number, GameRecord record) {
    games[number - first_game] = std::move(record);
    ++finished;
  };
  team_.Run(static_cast<int>(arenas_.size()), [&](int shard) {
    if (arenas_[shard] == nullptr) arenas_[shard] = std::make_unique<Arena>(rules.game);
    arenas_[shard]->Play(next, keep, stop);
  });
  if (finished < rules.games_per_round) games.clear();
  return games;
}

}  // namespace rlserve
