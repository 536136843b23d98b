#include "agents/league/population.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "core/archive.h"
#include "core/status.h"
#include "core/team.h"

namespace rlserve {
namespace {

// In standard errors: what an exploiter must win by to be frozen, and a main agent lose by to copy.
constexpr double kClearLead = 2;
// A pair of versions plays at most so many matches.
constexpr int kPlentyOfMatches = 64;
// The mixture's temperature, in standard errors of one match. A colder one would follow the noise
// of the table, and a mixture of few versions is easier to exploit.
constexpr double kTemperature = 0.5;

absl::Status Diverged() { return NotNow("its weights have diverged; try a lower learning_rate"); }

}  // namespace

Population::Population(std::shared_ptr<const ViewNetwork> network, const Options& options,
                       uint64_t seed)
    : network_(std::move(network)),
      options_(options),
      random_(seed),
      standings_(*network_, options.members()),
      next_number_(options.members() + 1),
      lineup_{.network = network_, .bouts = std::vector<Lineup::Bout>(options.members())},
      court_(*network_),
      work_(options.members()) {
  for (int number = 0; number < options.members(); ++number) {
    const LeagueRole role = number < options.main_agents ? LeagueRole::kMain
                            : number < options.main_agents + options.main_exploiters
                                ? LeagueRole::kMainExploiter
                                : LeagueRole::kLeagueExploiter;
    Member& member =
        members_.emplace_back(number, role, *network_, options.member, Random(seed, number));
    if (role == LeagueRole::kLeagueExploiter) continue;
    for (int main = 0; main < options.main_agents; ++main) member.Meet(main);
  }
  Introduce(standings_.versions().front());
  for (Member& member : members_) member.DrawOpponent();
  LineUp();
}

void Population::LineUp() {
  for (const Member& member : members_) {
    Lineup::Bout& bout = lineup_.bouts[member.number()];
    bout.opponent = member.opponent();
    std::span<const float> opponent;
    if (bout.opponent >= options_.members()) {
      opponent = *standings_.Find(bout.opponent)->weights;
    } else if (bout.opponent != member.number()) {
      opponent = members_[bout.opponent].weights();
    }
    bout.weights.assign(member.weights().begin(), member.weights().end());
    bout.opponent_weights.assign(opponent.begin(), opponent.end());
  }
}

absl::StatusOr<LeagueRound> Population::PlayRound(const Tuning& settings,
                                                  absl::FunctionRef<bool()> stopped) {
  const auto match = standings_.NextMatch(kPlentyOfMatches * options_.member.games_per_round);
  Random random = random_;
  Tally result;
  RunShards(options_.team, options_.members() + 1, [&](int number) {
    if (number < options_.members()) {
      members_[number].PlayRound(lineup_.bouts[number].opponent_weights, settings, stopped);
    } else if (match) {
      result = PlayMatch(*match, random, stopped);
    }
  });
  if (stopped()) return LeagueRound{.dropped = true};

  random_ = random;
  if (match) standings_.Record(match->first, match->second, result);
  RunShards(options_.team, options_.members(),
            [&](int number) { work_[number] = members_[number].FinishRound(settings); });
  ++counts_.rounds;
  LeagueRound round;
  for (const Member::Work& work : work_) {
    if (work.diverged) return Diverged();
    round = {round.steps + work.steps, round.own_steps + work.own_steps, round.games + work.games,
             round.moves + work.moves};
  }
  return round;
}

Tally Population::PlayMatch(std::pair<int, int> places, Random& random,
                            absl::FunctionRef<bool()> stopped) {
  Tally tally;
  const auto count = [&](const PlayedGame& game) { tally.Count(game.margin()); };
  court_.Begin(*standings_.versions()[places.first].weights);
  court_.Play(*standings_.versions()[places.second].weights, options_.member.games_per_round,
              random, count, stopped);
  return tally;
}

bool Population::Review(const Tuning& settings, int64_t transitions) {
  const bool is_due = counts_.rounds >= next_review_;
  if (is_due) {
    const auto rounds = static_cast<double>(counts_.rounds);
    next_review_ = counts_.rounds + std::llround(options_.freeze_interval * rounds);
    Member& member = members_[std::exchange(reviewed_, (reviewed_ + 1) % options_.members())];
    Tally overall;
    for (const auto& [opponent, record] : member.records()) overall += record;
    if (member.role() == LeagueRole::kMain) {
      Tune(member);
      Freeze(member, settings, transitions);
    } else if (overall.Lead(network_->payoff_scale()) > kClearLead) {
      Freeze(member, settings, transitions);
      member.Copy(members_[random_.Below(options_.main_agents)]);
      ++counts_.exploits;
    }
    standings_.Mix(kTemperature * network_->payoff_scale() /
                   std::sqrt(options_.member.games_per_round));
  }
  for (Member& member : members_) member.DrawOpponent();
  ++lineup_.version;
  LineUp();
  return is_due;
}

void Population::Tune(Member& member) {
  // Both have played their meetings, and the loser of those has sought them out.
  const auto lead_over = [&](const Member& rival) {
    Tally meetings = member.records().at(rival.number());
    if (network_->game().spec().seats == 2)
      meetings += rival.records().at(member.number()).mirrored();
    return meetings.Lead(network_->payoff_scale());
  };
  const Member& strongest = *std::ranges::min_element(
      members_.begin(), members_.begin() + options_.main_agents, {}, lead_over);
  if (lead_over(strongest) > -kClearLead) return;
  member.Copy(strongest);
  member.Vary(options_.tuning_step, options_.tuning_range);
  // What the others knew of it no longer holds.
  for (int main = 0; main < options_.main_agents; ++main) {
    members_[main].Forget(member.number());
    members_[main].Meet(member.number());
  }
  ++counts_.copies;
}

void Population::Freeze(const Member& member, const Tuning& settings, int64_t transitions) {
  const Tuning& factors = member.tuning();
  standings_.Add(
      {.number = next_number_++,
       .role = member.role(),
       .round = counts_.rounds,
       .transitions = transitions,
       .settings = {settings.learning_rate * factors.learning_rate,
                    settings.entropy * factors.entropy, settings.magnet * factors.magnet},
       .weights = std::make_shared<const Floats>(member.average())});
  Introduce(standings_.versions().back());
  if (const std::optional<int> place = standings_.Surplus(options_.max_versions)) Retire(*place);
}

void Population::Introduce(const Version& version) {
  for (Member& member : members_) {
    if (member.role() != LeagueRole::kMainExploiter) member.Meet(version.number);
  }
}

void Population::Retire(int place) {
  for (Member& member : members_) member.Forget(standings_.versions()[place].number);
  standings_.Remove(place);
}

absl::Status Population::Imitate(const std::deque<GameRecord>& games, int count,
                                 double learning_rate) {
  const int pupils = counts_.rounds == 0 ? 1 : options_.members();
  RunShards(options_.team, pupils, [&](int number) {
    work_[number].diverged = !members_[number].Imitate(games, count, learning_rate);
  });
  const bool diverged =
      std::ranges::any_of(std::span(work_).first(pupils), &Member::Work::diverged);
  if (diverged) return Diverged();
  LineUp();
  return absl::OkStatus();
}

bool Population::FinishImitation(const Tuning& settings, int64_t transitions) {
  const bool is_start = counts_.rounds == 0;
  if (is_start) {
    for (int number = 1; number < options_.members(); ++number) members_[number].Copy(members_[0]);
    if (standings_.versions().size() > 1) Retire(1);
    Freeze(members_[0], settings, transitions);
    standings_.Mix(1);
    for (Member& member : members_) member.DrawOpponent();
  }
  ++lineup_.version;
  LineUp();
  return is_start;
}

bool Population::IsSound() const {
  const auto is_count = [](int64_t number) { return number >= 0 && number < int64_t{1} << 60; };
  const auto exists = [&](int64_t number) {
    return (number >= 0 && number < options_.members()) || standings_.Find(number) != nullptr;
  };
  const auto knows_its_opponents = [&](const Member& member) {
    for (int main = 0; member.role() == LeagueRole::kMain && main < options_.main_agents; ++main) {
      if (!member.records().contains(main)) return false;
    }
    return exists(member.opponent()) &&
           std::ranges::all_of(member.records(), [&](auto& entry) { return exists(entry.first); });
  };
  return std::ranges::all_of(std::array{counts_.rounds, counts_.exploits, counts_.copies,
                                        next_number_, lineup_.version},
                             is_count) &&
         reviewed_ >= 0 && reviewed_ < options_.members() &&
         standings_.versions().front().number == options_.members() &&
         standings_.versions().back().number < next_number_ &&
         std::ssize(standings_.versions()) <= options_.max_versions + 1 &&
         std::ranges::all_of(members_, knows_its_opponents);
}

void Population::Serialize(Archive& archive) {
  archive(random_, standings_, counts_.rounds, counts_.exploits, counts_.copies, next_review_,
          reviewed_, next_number_, lineup_.version);
  for (Member& member : members_) archive(member);
  if (!archive.reading() || !archive.ok()) return;
  archive.Require(IsSound(), "the population");
  if (archive.ok()) LineUp();
}

}  // namespace rlserve
