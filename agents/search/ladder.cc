#include "agents/search/ladder.h"

#include <algorithm>

#include "absl/strings/str_cat.h"

namespace rlserve {

std::string Entrant::name() const {
  if (version) return absl::StrCat("version-", *version);
  return rollouts == 0 ? "random" : absl::StrCat("rollouts-", rollouts);
}

Ladder::Ladder(const Board& board) {
  const int rollouts = board.cells() <= 9 * 9 ? 100 : board.cells() <= 13 * 13 ? 30 : 10;
  entrants_ = {{}, {.rollouts = rollouts}, {.rollouts = 10 * rollouts}};
}

int64_t Ladder::games(int entrant) const {
  const std::string name = entrants_[entrant].name();
  int64_t games = 0;
  for (const auto& [names, score] : results_) {
    if (names.first == name || names.second == name) games += score.games();
  }
  return games;
}

void Ladder::AddScore(const std::string& player, const std::string& opponent, const Score& score) {
  Score& total = results_[{player, opponent}];
  total = {total.wins + score.wins, total.draws + score.draws, total.losses + score.losses};
}

void Ladder::Remove(int entrant) {
  const std::string name = entrants_[entrant].name();
  std::erase_if(results_, [&](const auto& result) {
    return result.first.first == name || result.first.second == name;
  });
  entrants_.erase(entrants_.begin() + entrant);
}

void Ladder::Thin(int count) {
  const auto room = [&](int entrant) {
    return static_cast<double>(entrants_[entrant + 1].transitions + 1) /
           static_cast<double>(entrants_[entrant - 1].transitions + 1);
  };
  while (versions().size() > count) {
    int crowded = kFixedOpponents + 1;
    for (int entrant = crowded + 1; entrant < newest(); ++entrant) {
      if (room(entrant) < room(crowded)) crowded = entrant;
    }
    Remove(crowded);
  }
}

EloFit Ladder::Fit() const {
  std::map<std::string, int> places;
  std::vector<int> peers;
  for (int entrant = 0; entrant <= newest(); ++entrant) {
    places[entrants_[entrant].name()] = entrant;
    // The first version knows little, so it is more like random play than like the best opponent.
    peers.push_back(entrant == kFixedOpponents ? 0 : std::max(entrant - 1, 0));
  }
  std::vector<EloFit::Pairing> pairings;
  for (const auto& [names, score] : results_) {
    if (!places.contains(names.first) || !places.contains(names.second)) continue;
    pairings.push_back({places[names.first], places[names.second], score});
  }
  return {peers, pairings};
}

}  // namespace rlserve
