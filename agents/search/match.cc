#include "agents/search/match.h"

#include <cstdint>

namespace rlserve {
namespace {

// Enough to vary the games of players who never do, and too few to decide most of them.
constexpr int kShortestOpening = 2;
constexpr int kOpeningLengths = 3;

}  // namespace

std::vector<GamePlan> PlanMatch(const Game& game, Player player, Player opponent, int openings,
                                Random& random) {
  player.search.noise = opponent.search.noise = false;
  std::vector<GamePlan> plans;
  for (int i = 0; i < openings; ++i) {
    const int length = kShortestOpening + static_cast<int>(random.Below(kOpeningLengths));
    const std::vector<Move> opening = RandomOpening(game, length, random);
    plans.push_back({2 * i, {player, opponent}, opening, Random(random.Next())});
    plans.push_back({2 * i + 1, {opponent, player}, opening, Random(random.Next())});
  }
  return plans;
}

std::optional<Score> PlayMatch(Arena& arena, std::span<const GamePlan> plans,
                               absl::FunctionRef<bool()> stop) {
  Score score;
  size_t begun = 0;
  const auto next = [&]() -> std::optional<GamePlan> {
    if (begun == plans.size()) return std::nullopt;
    return plans[begun++];
  };
  const auto count = [&](int64_t number, const GameRecord& record) {
    score.Count(number % 2 == 0 ? record.result : -record.result);
  };
  arena.Play(next, count, stop);
  arena.Clear();
  if (score.games() < plans.size()) return std::nullopt;
  return score;
}

}  // namespace rlserve
