#include "server/hosting/ratings.h"

#include "agents/search/game_learner.h"
#include "agents/search/model.h"
#include "core/status.h"
#include "server/hosting/agent.h"
#include "server/store/league_file.h"

namespace rlserve {

absl::StatusOr<League> LoadLeague(Agent& agent, const Model& model) {
  const Board& board = *agent.games()->rules().game->spec().board;
  League league(board);
  RETURN_IF_ERROR(agent.UseFolder([&](const std::filesystem::path& folder) -> absl::Status {
    ASSIGN_OR_RETURN(league, ReadLeague(folder, board));
    return absl::OkStatus();
  }));
  const auto lost = [&](const Entrant& saved) {
    return *saved.version >= model.version() && saved.fingerprint != model.fingerprint();
  };
  while (!league.versions().empty() && lost(league.versions().back())) {
    league.Remove(league.newest());
  }
  return league;
}

absl::StatusOr<v1::GetRatingsResponse> ReadRatings(Agent& agent) {
  ASSIGN_OR_RETURN(const League league, LoadLeague(agent, *agent.games()->model()));
  const EloFit fit = league.Fit();
  v1::GetRatingsResponse response;
  if (league.results().empty()) return response;
  for (int place = 0; place <= league.newest(); ++place) {
    if (place > 0 && league.games(place) == 0) continue;
    const Entrant& entrant = league.entrants()[place];
    v1::Rating& rating = *response.add_ratings();
    rating.set_player(entrant.name());
    if (entrant.version) rating.set_version(*entrant.version);
    rating.set_transitions(entrant.transitions);
    rating.set_elo(fit.elo(place));
    rating.set_elo_low(fit.elo(place) - fit.margin(place));
    rating.set_elo_high(fit.elo(place) + fit.margin(place));
    rating.set_games(league.games(place));
  }
  return response;
}

}  // namespace rlserve
