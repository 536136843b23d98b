// The players among whom a self-play agent is rated, and their results.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "agents/games/elo.h"
#include "envs/games/game.h"

namespace rlserve {

// A fixed opponent, or a saved version of the agent.
struct Entrant {
  // "random", "rollouts-100" or "version-120"
  std::string name() const;

  // Of a fixed opponent.
  int rollouts = 0;
  // Of a version: its model's, and the agent's count when it was saved.
  std::optional<int64_t> version;
  uint64_t fingerprint = 0;
  int64_t transitions = 0;
};

class Ladder {
 public:
  using Results = std::map<std::pair<std::string, std::string>, Score>;

  // It begins with the fixed opponents, which search less on boards where rollouts are long.
  explicit Ladder(const Board& board);

  // Random play, the other fixed opponents, and then the versions from the oldest.
  std::span<const Entrant> entrants() const { return entrants_; }
  std::span<const Entrant> versions() const { return entrants().subspan(kFixedOpponents); }
  int newest() const { return static_cast<int>(entrants_.size()) - 1; }
  // By the names of a player and an opponent.
  const Results& results() const { return results_; }
  int64_t games(int entrant) const;

  // It must be later than the others.
  void AddVersion(const Entrant& version) { entrants_.push_back(version); }
  void AddScore(const std::string& player, const std::string& opponent, const Score& score);
  // Removes an entrant with its results.
  void Remove(int entrant);
  // Leaves at most `count` versions, which is 2 or more, by removing those that lie closest to
  // their neighbours in the ratio of their transitions. The first and the last stay.
  void Thin(int count);

  // Its players are the entrants.
  EloFit Fit() const;

 private:
  static constexpr int kFixedOpponents = 3;

  std::vector<Entrant> entrants_;
  Results results_;
};

}  // namespace rlserve
