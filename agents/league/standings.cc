#include "agents/league/standings.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "absl/strings/str_cat.h"
#include "core/archive.h"

namespace rlserve {
namespace {

// Of smooth fictitious play on the table, whose error falls as their inverse.
constexpr int kMixingSteps = 200;
// A version with less than this much of the largest share is not worth evaluating.
constexpr double kNegligible = 0.02;

void Normalize(std::vector<double>& shares) {
  const double sum = std::accumulate(shares.begin(), shares.end(), 0.0);
  for (double& share : shares) share /= sum;
}

bool IsExploiter(const Version& version) {
  return version.role == LeagueRole::kMainExploiter || version.role == LeagueRole::kLeagueExploiter;
}

}  // namespace

const char* NameOf(LeagueRole role) {
  constexpr const char* kNames[] = {"main", "main_exploiter", "league_exploiter", "random"};
  return kNames[static_cast<int>(role)];
}

void Tuning::Serialize(Archive& archive) {
  archive(learning_rate, entropy, magnet);
  archive.Require(learning_rate >= 0 && entropy >= 0 && magnet >= 0 &&
                      std::isfinite(learning_rate + entropy + magnet),
                  "a member's settings");
}

double Tally::standard_error() const {
  if (games <= 1) return 0;
  return std::sqrt(std::max(squares / games - mean() * mean(), 0.0) / (games - 1));
}

double Tally::Lead(double scale) const { return games > 0 ? sum / (scale * std::sqrt(games)) : 0; }

void Tally::Serialize(Archive& archive) {
  archive(games, sum, squares);
  archive.Require(games >= 0 && games < 1e15 && std::isfinite(mean() + squares), "a tally");
}

std::string Version::name() const {
  return role == LeagueRole::kRandom ? NameOf(role) : absl::StrCat(NameOf(role), "-", number);
}

void Version::Serialize(Archive& archive) {
  Floats copy = weights ? *weights : Floats();
  archive(number, role, round, transitions, settings, copy, share);
  archive.Require(number >= 0 && number < int64_t{1} << 60 && role <= LeagueRole::kRandom &&
                      round >= 0 && share >= 0 && share <= 1 && AllFinite(copy),
                  "a version");
  if (archive.reading()) weights = std::make_shared<const Floats>(std::move(copy));
}

Standings::Standings(const ViewNetwork& network, int64_t number)
    : seats_(network.game().spec().seats), stake_(network.stake()) {
  Add({.number = number,
       .weights = std::make_shared<const Floats>(network.layers().parameter_count()),
       .share = 1});
}

const Version* Standings::Find(int64_t number) const {
  const auto found = std::ranges::find(versions_, number, &Version::number);
  return found == versions_.end() ? nullptr : &*found;
}

int64_t Standings::games(int player) const {
  double games = 0;
  for (int other = 0; other < size(); ++other) {
    games += tally(player, other).games + (seats_ == 2 ? 0 : tally(other, player).games);
  }
  return std::llround(games);
}

void Standings::Add(Version version) {
  versions_.push_back(std::move(version));
  table_.emplace_back();
  for (std::vector<Tally>& row : table_) row.resize(size());
}

void Standings::Remove(int place) {
  versions_.erase(versions_.begin() + place);
  table_.erase(table_.begin() + place);
  for (std::vector<Tally>& row : table_) row.erase(row.begin() + place);
}

std::vector<int> Standings::Mains() const {
  std::vector<int> places;
  for (int place = 0; place < size(); ++place) {
    if (versions_[place].role == LeagueRole::kMain) places.push_back(place);
  }
  return places;
}

std::optional<int> Standings::Surplus(int most) const {
  if (size() - 1 <= most) return std::nullopt;
  if (std::ranges::count_if(versions_, IsExploiter) > most / 4) {
    return std::ranges::find_if(versions_, IsExploiter) - versions_.begin();
  }
  const std::vector<int> mains = Mains();
  const auto gap = [&](size_t i) {
    return versions_[mains[i + 1]].round - (i == 0 ? 0 : versions_[mains[i - 1]].round);
  };
  size_t crowded = 0;
  for (size_t i = 1; i + 1 < mains.size(); ++i) {
    if (gap(i) < gap(crowded)) crowded = i;
  }
  return mains[crowded];
}

std::optional<std::pair<int, int>> Standings::NextMatch(double plenty) const {
  std::optional<std::pair<int, int>> match;
  double fewest = plenty;
  // The newest come first, since they have most of the mixture. Each begins with random play, which
  // ties its rating to the scale however soon its other opponents leave, and then goes back in
  // time.
  for (int later = size() - 1; later > 0; --later) {
    for (int back = 0; back < later; ++back) {
      const int earlier = back == 0 ? 0 : later - back;
      for (const auto& [player, opponent] : {std::pair(later, earlier), {earlier, later}}) {
        if (table_[player][opponent].games >= fewest) continue;
        fewest = table_[player][opponent].games;
        match = {player, opponent};
      }
    }
  }
  return match;
}

void Standings::Record(int player, int opponent, const Tally& tally) {
  table_[player][opponent] += tally;
  if (seats_ == 2) table_[opponent][player] += tally.mirrored();
}

void Standings::Mix(double temperature) {
  const std::vector<int> mains = Mains();
  if (mains.empty()) return;
  std::vector<double> priors;
  double earlier = 0;
  for (const int place : mains) {
    const double weight = std::pow(static_cast<double>(versions_[place].round) + 1, 2);
    priors.push_back(std::max(weight - std::exchange(earlier, weight), 1.0));
  }
  Normalize(priors);
  std::vector<double> shares = priors;
  std::vector<double> reply(mains.size());
  for (int step = 0; step < kMixingSteps; ++step) {
    for (size_t i = 0; i < mains.size(); ++i) {
      reply[i] = 0;
      for (size_t j = 0; j < mains.size(); ++j)
        reply[i] += shares[j] * tally(mains[i], mains[j]).mean();
    }
    const double best = std::ranges::max(reply);
    for (size_t i = 0; i < mains.size(); ++i) {
      reply[i] = priors[i] * std::exp((reply[i] - best) / temperature);
    }
    Normalize(reply);
    for (size_t i = 0; i < mains.size(); ++i) shares[i] += (reply[i] - shares[i]) * 2 / (step + 2);
  }
  const double least = kNegligible * std::ranges::max(shares);
  std::ranges::replace_if(shares, [&](double share) { return share < least; }, 0);
  Normalize(shares);
  for (Version& version : versions_) version.share = 0;
  for (size_t i = 0; i < mains.size(); ++i) versions_[mains[i]].share = shares[i];
}

EloFit Standings::Fit() const {
  std::vector<int> peers;
  std::vector<EloFit::Pairing> pairings;
  for (int player = 0; player < size(); ++player) {
    peers.push_back(std::max(player - 1, 0));
    // With two seats, the table has each game twice.
    for (int opponent = 0; opponent < (seats_ == 2 ? player : size()); ++opponent) {
      const Tally& played = tally(player, opponent);
      if (played.games == 0 || opponent == player) continue;
      const double share = std::clamp((1 + played.mean() / stake_) / 2, 0.0, 1.0);
      const int64_t halves = std::llround(2 * share * played.games);
      const Score score{.wins = halves / 2,
                        .draws = halves % 2,
                        .losses = std::llround(played.games) - (halves + 1) / 2};
      pairings.push_back({player, opponent, score});
    }
  }
  return {peers, pairings};
}

void Standings::Serialize(Archive& archive) {
  const auto parameter_count = std::ssize(*versions_.front().weights);
  archive(versions_, table_);
  if (!archive.reading() || !archive.ok()) return;
  const auto fits = [&](const Version& version) {
    return std::ssize(*version.weights) == parameter_count &&
           (version.role == LeagueRole::kRandom) == (&version == &versions_.front());
  };
  archive.Require(
      std::ranges::all_of(versions_, fits) &&
          std::ranges::any_of(versions_, [](const Version& each) { return each.share > 0; }) &&
          std::ranges::is_sorted(versions_, {}, &Version::number) && table_.size() == size() &&
          std::ranges::all_of(table_, [&](const auto& row) { return row.size() == size(); }),
      "the standings");
}

}  // namespace rlserve
