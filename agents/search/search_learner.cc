#include "agents/search/search_learner.h"

#include <utility>

namespace rlserve {

GamePlan PlanSelfPlay(const Game& game, const SelfPlayOptions& options,
                      std::shared_ptr<const Model> model, uint64_t seed, int64_t number) {
  const Player player{std::move(model), options.search};
  GamePlan plan{.number = number,
                .seats = {player, player},
                .random = Random(seed + (number >> 32), static_cast<uint32_t>(number)),
                .sampled_moves = options.sampled_moves};
  plan.may_hurry = plan.random.Uniform() < options.hurried_games;
  if (options.opening_moves > 0 && plan.random.Uniform() < options.random_openings) {
    const int length = 1 + static_cast<int>(plan.random.Below(options.opening_moves));
    plan.opening = RandomOpening(game, length, plan.random);
  }
  return plan;
}

}  // namespace rlserve
