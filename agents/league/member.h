// One of a league's players that are still learning.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <span>
#include <vector>

#include "absl/functional/function_ref.h"
#include "agents/league/court.h"
#include "agents/league/lesson.h"
#include "agents/league/standings.h"
#include "agents/nn/optimizer.h"

namespace rlserve {

// Prioritised fictitious self-play (Vinyals et al., 2019): the weight of an opponent over whom a
// member leads by so many standard errors. It is the squared chance that it does not truly lead.
double OpponentPriority(double lead);

// Members share nothing that changes, so each may learn on a thread of its own.
class Member {
 public:
  struct Options {
    Lesson::Options lesson;
    int games_per_round = 1;
    // The shares of its updates that its two running averages cover.
    double magnet_window = 0;
    double averaging = 0;
    // The share of a main agent's rounds in which it is its own opponent.
    double self_play = 0;
  };

  // `network` must outlive it.
  Member(int number, LeagueRole role, const ViewNetwork& network, const Options& options,
         Random random);

  int number() const { return number_; }
  LeagueRole role() const { return role_; }
  std::span<const float> weights() const { return weights_; }
  // A running average of those, which has less of their noise.
  const Floats& average() const { return average_; }
  // Its factors on the league's settings.
  const Tuning& tuning() const { return tuning_; }
  // Of its last update.
  const Lesson& lesson() const { return lesson_; }

  // Its opponents are the members and versions with these numbers.
  void Meet(int64_t opponent) { records_.try_emplace(opponent); }
  void Forget(int64_t opponent) { records_.erase(opponent); }
  // Its recent results against each.
  const std::map<int64_t, Tally>& records() const { return records_; }
  // Of its next round.
  int64_t opponent() const { return opponent_; }
  void DrawOpponent();

  // Keeps a worker's game for a later round. Returns false if an older one had to make room.
  bool Receive(GameRecord game);
  int games_waiting() const { return static_cast<int>(waiting_.size()); }

  struct Work {
    // All that it learned from, and what of that it played itself.
    int64_t steps = 0;
    int64_t own_steps = 0;
    int64_t games = 0;
    int64_t moves = 0;
    bool diverged = false;
  };
  // Finds the gradient of a round of games: those that wait, and as many more as it takes against
  // `opponent_weights`, which are empty if it is its own opponent. `settings` are the league's.
  // It changes nothing that a later round depends on, and gives up once `stopped`.
  void PlayRound(std::span<const float> opponent_weights, const Tuning& settings,
                 absl::FunctionRef<bool()> stopped);
  // Makes the update of the round that it has just played in full.
  Work FinishRound(const Tuning& settings);
  // Makes one update toward so many of `games`, drawn at random. Returns false if it diverged.
  [[nodiscard]] bool Imitate(const std::deque<GameRecord>& games, int count, double learning_rate);

  // Goes on from where `other` is, with its factors, and with no results.
  void Copy(const Member& other);
  // Multiplies or divides each of its factors by `step`, to at most `range` from 1 either way.
  void Vary(double step, double range);

  void Serialize(Archive& archive);

 private:
  // What PlayRound leaves for FinishRound.
  struct Round {
    Random random;
    // Of each waiting game that it took, and of all those that it played.
    std::vector<Tally> received;
    Tally played;
    Work work;
    std::span<const float> gradient;
  };

  void Begin();
  // Moves the running averages toward the weights.
  void Follow();

  const int number_;
  const LeagueRole role_;
  const ViewNetwork& network_;
  const Options options_;

  Random random_;
  Floats weights_;
  Floats magnet_;
  Floats average_;
  Optimizer optimizer_;
  // The updates since it began or copied another.
  int64_t age_ = 0;
  Tuning tuning_;
  std::map<int64_t, Tally> records_;
  int64_t opponent_ = 0;
  std::deque<GameRecord> waiting_;

  Court court_;
  Lesson lesson_;
  Round round_;
};

}  // namespace rlserve
