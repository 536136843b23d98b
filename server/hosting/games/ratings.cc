#include "server/hosting/games/ratings.h"

#include <cmath>
#include <span>
#include <string>

#include "agents/league/league_learner.h"
#include "agents/search/model.h"
#include "agents/search/search_learner.h"
#include "core/status.h"
#include "server/hosting/agent/agent.h"
#include "server/store/ladder_file.h"

namespace rlserve {
namespace {

v1::Rating& AddRating(const std::string& player, const EloFit& fit, int place,
                      v1::GetRatingsResponse& response) {
  v1::Rating& rating = *response.add_ratings();
  rating.set_player(player);
  rating.set_elo(fit.elo(place));
  rating.set_elo_low(fit.elo(place) - fit.margin(place));
  rating.set_elo_high(fit.elo(place) + fit.margin(place));
  return rating;
}

void AddPayoff(const std::string& player, const std::string& opponent, const Tally& tally,
               v1::GetRatingsResponse& response) {
  if (tally.games == 0) return;
  v1::Payoff& payoff = *response.add_payoffs();
  payoff.set_player(player);
  payoff.set_opponent(opponent);
  payoff.set_games(std::llround(tally.games));
  payoff.set_mean(tally.mean());
  payoff.set_standard_error(tally.standard_error());
}

// With the player named first in the results.
Tally TallyOf(const Ladder& ladder, const std::string& player, const std::string& opponent) {
  const auto found = ladder.results().find({player, opponent});
  if (found == ladder.results().end()) return {};
  const Score& score = found->second;
  return {static_cast<double>(score.games()), static_cast<double>(score.wins - score.losses),
          static_cast<double>(score.wins + score.losses)};
}

v1::GetRatingsResponse RatingsOf(const Ladder& ladder) {
  const EloFit fit = ladder.Fit();
  v1::GetRatingsResponse response;
  if (ladder.results().empty()) return response;
  for (int place = 0; place <= ladder.newest(); ++place) {
    if (place > 0 && ladder.games(place) == 0) continue;
    const Entrant& entrant = ladder.entrants()[place];
    v1::Rating& rating = AddRating(entrant.name(), fit, place, response);
    if (entrant.version) rating.set_version(*entrant.version);
    rating.set_transitions(entrant.transitions);
    rating.set_games(ladder.games(place));
    for (const Entrant& other : ladder.entrants()) {
      Tally tally = TallyOf(ladder, entrant.name(), other.name());
      tally += TallyOf(ladder, other.name(), entrant.name()).mirrored();
      AddPayoff(entrant.name(), other.name(), tally, response);
    }
  }
  return response;
}

v1::GetRatingsResponse RatingsOf(const Standings& standings) {
  const EloFit fit = standings.Fit();
  const std::span<const Version> versions = standings.versions();
  v1::GetRatingsResponse response;
  for (int place = 0; place < versions.size(); ++place) {
    const Version& version = versions[place];
    v1::Rating& rating = AddRating(version.name(), fit, place, response);
    rating.set_games(standings.games(place));
    rating.set_weight(version.share);
    for (int other = 0; other < versions.size(); ++other) {
      AddPayoff(version.name(), versions[other].name(), standings.tally(place, other), response);
    }
    if (version.role == LeagueRole::kRandom) continue;
    rating.set_version(version.number);
    rating.set_transitions(version.transitions);
    rating.set_role(NameOf(version.role));
    (*rating.mutable_settings())["learning_rate"] = version.settings.learning_rate;
    (*rating.mutable_settings())["entropy"] = version.settings.entropy;
    (*rating.mutable_settings())["magnet"] = version.settings.magnet;
  }
  return response;
}

}  // namespace

absl::StatusOr<Ladder> LoadLadder(Agent& agent, const Model& model) {
  const Board& board = *agent.games()->rules().game->spec().board;
  Ladder ladder(board);
  RETURN_IF_ERROR(agent.UseFolder([&](const std::filesystem::path& folder) -> absl::Status {
    ASSIGN_OR_RETURN(ladder, ReadLadder(folder, board));
    return absl::OkStatus();
  }));
  const auto lost = [&](const Entrant& saved) {
    return *saved.version >= model.version() && saved.fingerprint != model.fingerprint();
  };
  while (!ladder.versions().empty() && lost(ladder.versions().back())) {
    ladder.Remove(ladder.newest());
  }
  return ladder;
}

absl::StatusOr<v1::GetRatingsResponse> ReadRatings(Agent& agent) {
  if (const LeagueLearner* const league = AsLeague(agent.games())) {
    return RatingsOf(league->standings());
  }
  ASSIGN_OR_RETURN(const Ladder ladder, LoadLadder(agent, *AsSearcher(agent.games())->model()));
  return RatingsOf(ladder);
}

}  // namespace rlserve
