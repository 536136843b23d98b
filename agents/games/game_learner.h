// A learner that takes whole games.
#pragma once

#include <cstdint>
#include <memory>

#include "absl/status/status.h"
#include "agents/games/game_record.h"

namespace rlserve {

// Names the weights that a learner has published for its workers.
struct Edition {
  // How many it had published before.
  int64_t version = 0;
  // Tells them from any others.
  uint64_t fingerprint = 0;
};

// What Learner::games returns: a SearchLearner or a LeagueLearner. Like its learner, it is
// deterministic and for one thread at a time, but any thread may call those methods that say so.
class GameLearner {
 public:
  struct Rules {
    // INVALID_ARGUMENT for a game that was played for another kind of learner.
    absl::Status CheckKind(const GameRecord& record) const;

    std::shared_ptr<const Game> game;
    // A game is too old if its weights are more than this many versions behind.
    int64_t max_lag = 0;
    // The steps of a hosted run that one update counts for.
    double positions_per_update = 0;
    // Of a league.
    int members = 0;
  };

  virtual ~GameLearner() = default;

  // Any thread. They never change.
  virtual const Rules& rules() const = 0;
  // Any thread: the latest.
  virtual Edition edition() const = 0;

  // Keeps a game that passed CheckRecord and CheckKind, and returns how many of its positions can
  // be learned from. That is quick: it only makes updates due.
  virtual int Add(GameRecord record) = 0;

  virtual bool update_due() const = 0;
  // Makes one that is due. Its errors are those of Learner::Learn.
  virtual absl::Status Update() = 0;
};

}  // namespace rlserve
