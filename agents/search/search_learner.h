// A learner whose games are played by tree search.
#pragma once

#include <cstdint>
#include <memory>

#include "agents/games/game_learner.h"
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

// Any thread may call these.
class SearchLearner : public GameLearner {
 public:
  // They never change. A round is the games that a hosted run plays with one model.
  virtual const SelfPlayOptions& self_play() const = 0;
  virtual int games_per_round() const = 0;
  // The latest that it has published.
  virtual std::shared_ptr<const Model> model() const = 0;
};

// Null if `learner` is, or does not search.
inline const SearchLearner* AsSearcher(const GameLearner* learner) {
  return dynamic_cast<const SearchLearner*>(learner);
}

}  // namespace rlserve
