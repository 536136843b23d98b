// A league's frozen versions, and the table of their payoffs against each other.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "agents/games/elo.h"
#include "agents/league/view_network.h"
#include "agents/nn/floats.h"

namespace rlserve {

class Archive;

// Checkpoints hold these numbers.
enum class LeagueRole : uint8_t {
  // Plays the whole league, and is what the league serves.
  kMain,
  // Looks for the weaknesses of the main agents as they are now.
  kMainExploiter,
  // Looks for those that the frozen versions share.
  kLeagueExploiter,
  // Uniform play, which anchors the ratings.
  kRandom,
};

const char* NameOf(LeagueRole role);

// The settings that tuning varies: a member's factors, or what they came to for a version.
struct Tuning {
  void Serialize(Archive& archive);

  double learning_rate = 1;
  double entropy = 1;
  double magnet = 1;
};

// One player's payoffs against another.
struct Tally {
  void Count(double payoff) { *this += {1, payoff, payoff * payoff}; }
  Tally& operator+=(const Tally& other) {
    return *this = {games + other.games, sum + other.sum, squares + other.squares};
  }
  // Makes each game so far count for this much of what it did.
  void Fade(double factor) { *this = {games * factor, sum * factor, squares * factor}; }
  // As the other of two seats has it.
  Tally mirrored() const { return {games, -sum, squares}; }

  // Both are 0 with no games.
  double mean() const { return games > 0 ? sum / games : 0; }
  double standard_error() const;
  // How many standard errors the mean lies above 0, if payoffs deviate by `scale`.
  double Lead(double scale) const;

  void Serialize(Archive& archive);

  double games = 0;
  double sum = 0;
  double squares = 0;
};

struct Version {
  // "random", or such as "main-12".
  std::string name() const;

  void Serialize(Archive& archive);

  // They rise, and none is a member's.
  int64_t number = 0;
  LeagueRole role = LeagueRole::kRandom;
  // The league's counts when it was frozen.
  int64_t round = 0;
  int64_t transitions = 0;
  Tuning settings = {};
  std::shared_ptr<const Floats> weights = nullptr;
  // Its share of the mixture.
  double share = 0;
};

// A plain value. Its copies share the versions' weights.
class Standings {
 public:
  // It begins with random play, whose version has this number.
  Standings(const ViewNetwork& network, int64_t number);

  // From the oldest.
  std::span<const Version> versions() const { return versions_; }
  // Null if it has left.
  const Version* Find(int64_t number) const;
  // By places in `versions()`. The player had one seat and the opponent the others.
  const Tally& tally(int player, int opponent) const { return table_[player][opponent]; }
  // In any seats.
  int64_t games(int player) const;

  void Add(Version version);
  void Remove(int place);
  // The place of the version that would be missed least, if there are more than `most` besides
  // random play. Exploiters leave from the oldest once they have over a quarter of the places, and
  // main agents so as to stay evenly spread in time.
  std::optional<int> Surplus(int most) const;

  // The pair that has played least, unless it has played `plenty` of games.
  std::optional<std::pair<int, int>> NextMatch(double plenty) const;
  void Record(int player, int opponent, const Tally& tally);

  // Shares the mixture among the main agents' versions. Each gets what fictitious play would give
  // it, with later rounds counting for more, times exp(its payoff against the mixture /
  // `temperature`).
  void Mix(double temperature);

  // A payoff counts as the share of a win that it is of the way from losing the game's stake to
  // winning it.
  EloFit Fit() const;

  void Serialize(Archive& archive);

 private:
  int size() const { return static_cast<int>(versions_.size()); }
  std::vector<int> Mains() const;

  int seats_;
  double stake_;
  std::vector<Version> versions_;
  std::vector<std::vector<Tally>> table_;
};

}  // namespace rlserve
