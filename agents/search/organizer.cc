#include "agents/search/organizer.h"

#include <algorithm>
#include <chrono>
#include <utility>
#include <vector>

#include "agents/search/match.h"
#include "core/status.h"

namespace rlserve {
namespace {

// A match fills an arena, and is still short enough for the next to be chosen by its result.
constexpr int kMaxOpenings = 8;
// More games at one sitting would take off little, and hold up the learner.
constexpr int kPlentyOfGames = 512;
// A match is begun only with this much more time than it should need.
constexpr double kHeadroom = 1.5;

// Until games have been timed, these give a guess. A side makes about half as many moves as there
// are cells, and each simulation visits about every cell.
constexpr double kRolloutSecondsPerCell = 2e-8;
constexpr double kSecondsPerParameterAndCell = 3e-11;

double Now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

double CellVisits(const Game& game, int simulations) {
  const double cells = game.spec().board->cells();
  return cells / 2 * std::max(simulations, 1) * cells;
}

}  // namespace

Organizer::Organizer(std::shared_ptr<const Game> game, const Model& model)
    : game_(std::move(game)) {
  costs_[kVersions] = CellVisits(*game_, kSimulations) * kSecondsPerParameterAndCell *
                      static_cast<double>(model.parameters().size());
}

double& Organizer::cost(const Entrant& entrant) {
  if (entrant.version) return costs_.at(kVersions);
  const double guess = CellVisits(*game_, entrant.rollouts) * kRolloutSecondsPerCell;
  return costs_.try_emplace(entrant.rollouts, guess).first->second;
}

std::optional<Organizer::Fixture> Organizer::Choose(const Ladder& ladder, bool with_newest,
                                                    double seconds) {
  const EloFit fit = ladder.Fit();
  std::optional<Fixture> best;
  double best_rate = 0;
  for (int player = with_newest ? ladder.newest() : 1; player <= ladder.newest(); ++player) {
    for (int opponent = 0; opponent < player; ++opponent) {
      const double pair = 2 * (cost(ladder.entrants()[player]) + cost(ladder.entrants()[opponent]));
      if (kHeadroom * pair > seconds) continue;
      // No one match takes more than a quarter of what is left, unless it must.
      const auto openings =
          static_cast<int>(std::clamp<double>(seconds / 4 / pair, 1, kMaxOpenings));
      const double rate = fit.Gain(player, opponent, 2) / pair;
      if (rate <= best_rate) continue;
      best_rate = rate;
      best = {player, opponent, openings};
    }
  }
  return best;
}

absl::Status Organizer::Hold(Ladder& ladder, Loader load, double seconds, Random& random,
                             absl::FunctionRef<bool()> stop) {
  const double end = Now() + seconds;
  const auto over = [&] { return stop() || Now() >= end; };
  const auto seat = [&](const Entrant& entrant) -> absl::StatusOr<Player> {
    if (!entrant.version) return Player{nullptr, {.simulations = entrant.rollouts}};
    ASSIGN_OR_RETURN(std::shared_ptr<const Model> model, load(*entrant.version));
    return Player{std::move(model), {.simulations = kSimulations}};
  };
  Arena arena(game_);
  for (int64_t matches = 0, games = 0; games < kPlentyOfGames && !over(); ++matches) {
    const std::optional<Fixture> fixture = Choose(ladder, matches % 2 == 0, end - Now());
    if (!fixture) break;
    const Entrant& player = ladder.entrants()[fixture->player];
    const Entrant& opponent = ladder.entrants()[fixture->opponent];
    ASSIGN_OR_RETURN(const Player first, seat(player));
    ASSIGN_OR_RETURN(const Player second, seat(opponent));
    const std::vector<GamePlan> plans = PlanMatch(*game_, first, second, fixture->openings, random);

    const double start = Now();
    const std::optional<Score> score = PlayMatch(arena, plans, over);
    // A match that ran out of time would have taken longer still.
    const double game = (score ? 1 : 2) * (Now() - start) / static_cast<double>(plans.size());
    const double surprise = game / (cost(player) + cost(opponent));
    const double opponent_cost = surprise * cost(opponent);
    cost(player) *= surprise;
    cost(opponent) = opponent_cost;
    if (!score) break;
    ladder.AddScore(player.name(), opponent.name(), *score);
    games += score->games();
  }
  return absl::OkStatus();
}

}  // namespace rlserve
