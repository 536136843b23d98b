// A learner that takes whole games.
#pragma once

#include <cstdint>
#include <memory>

#include "absl/status/status.h"
#include "agents/search/arena.h"

namespace rlserve {

// How the games that a learner wants are to be played, by the server and by workers alike.
struct SelfPlayOptions {
  SearchOptions search;
  // The share of games that begin with random moves, and the most of those.
  double random_openings = 0;
  int opening_moves = 0;
  // See GamePlan.
  int sampled_moves = 0;
  // The share of games that may be hurried.
  double hurried_games = 0;
};

// Games with different seeds or numbers are independent.
GamePlan PlanSelfPlay(const Game& game, const SelfPlayOptions& options,
                      std::shared_ptr<const Model> model, uint64_t seed, int64_t number);

// What Learner::games returns. Like its learner, it is deterministic and for one thread at a time,
// but any thread may call those methods that say so.
class GameLearner {
 public:
  struct Rules {
    std::shared_ptr<const Game> game;
    SelfPlayOptions self_play;
    // The games that a hosted run plays with one model.
    int games_per_round = 0;
    // A game is too old if its model is more than this many versions behind.
    int64_t max_lag = 0;
    // The new positions that call for one update.
    double positions_per_update = 0;
  };

  virtual ~GameLearner() = default;

  // Any thread. They never change.
  virtual const Rules& rules() const = 0;
  // Any thread: the latest that it has published.
  virtual std::shared_ptr<const Model> model() const = 0;

  // Keeps a game that passed CheckRecord. That is quick: it only makes updates due.
  virtual void Add(GameRecord record) = 0;

  virtual bool update_due() const = 0;
  // Makes one that is due. Its errors are those of Learner::Learn.
  virtual absl::Status Update() = 0;
};

}  // namespace rlserve
