// A league's members and frozen versions, and what becomes of them from round to round.
#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "agents/league/league_learner.h"
#include "agents/league/member.h"

namespace rlserve {

class Team;

// Members are numbered from 0, the main agents first, and versions after them. Not thread-safe.
class Population {
 public:
  struct Options {
    int members() const { return main_agents + main_exploiters + league_exploiters; }

    Member::Options member;
    int main_agents = 1;
    int main_exploiters = 0;
    int league_exploiters = 0;
    // See v1::LeagueSettings.
    double freeze_interval = 0;
    int max_versions = 1;
    double tuning_step = 1;
    double tuning_range = 1;
    Team* team = nullptr;
  };

  // What has happened, over its whole life.
  struct Counts {
    int64_t rounds = 0;
    // Exploiters that won a place among the versions, and main agents that copied another.
    int64_t exploits = 0;
    int64_t copies = 0;
  };

  Population(std::shared_ptr<const ViewNetwork> network, const Options& options, uint64_t seed);

  Member& member(int number) { return members_[number]; }
  const std::deque<Member>& members() const { return members_; }
  const Standings& standings() const { return standings_; }
  const Counts& counts() const { return counts_; }
  const Lineup& lineup() const { return lineup_; }

  // Each member makes an update, and two versions play a match. `settings` are the league's.
  // See LeagueLearner::PlayRound for `stopped`.
  absl::StatusOr<LeagueRound> PlayRound(const Tuning& settings, absl::FunctionRef<bool()> stopped);
  // Call it after each round. If a member's turn has come it may copy another or be frozen. Returns
  // whether the versions' shares have changed.
  bool Review(const Tuning& settings, int64_t transitions);

  // Makes an update toward `count` games drawn from `games`.
  absl::Status Imitate(const std::deque<GameRecord>& games, int count, double learning_rate);
  // Call it when imitation is done. Before the first round, what was learned becomes the start of
  // every member and the only version that is served. Returns the same as Review.
  bool FinishImitation(const Tuning& settings, int64_t transitions);

  void Serialize(Archive& archive);

 private:
  // Between the versions at two places.
  Tally PlayMatch(std::pair<int, int> places, Random& random, absl::FunctionRef<bool()> stopped);
  // Population-based training (Jaderberg et al., 2019).
  void Tune(Member& member);
  void Freeze(const Member& member, const Tuning& settings, int64_t transitions);
  void Retire(int place);
  void Introduce(const Version& version);
  // Copies the weights for the next round, in which their owners will be changing them.
  void LineUp();
  bool IsSound() const;

  const std::shared_ptr<const ViewNetwork> network_;
  const Options options_;
  Random random_;
  std::deque<Member> members_;
  Standings standings_;
  Counts counts_;
  int64_t next_review_ = 0;
  int reviewed_ = 0;
  int64_t next_number_;
  Lineup lineup_;

  Court court_;
  std::vector<Member::Work> work_;
};

}  // namespace rlserve
