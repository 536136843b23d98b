// The games that a self-play learner draws from.
#pragma once

#include <cstdint>
#include <deque>

#include "agents/games/game_record.h"
#include "agents/learner.h"

namespace rlserve {

// The newest games. It is short at first, when games soon become outdated, and grows with their
// count, as in KataGo.
class Window : public RecordLog {
 public:
  struct Options {
    // It drops a game if the others have this share of all the positions so far, within the bounds.
    double share = 1;
    int64_t min_positions = 1;
    int64_t max_positions = 1;
  };

  struct Draw {
    const GameRecord& game;
    // Among the game's positions.
    int index;
  };

  // `game` outlives it.
  Window(const Game& game, const Options& options) : game_(game), options_(options) {}

  void Add(GameRecord record);
  int64_t positions() const {
    return games_.empty() ? 0 : total_positions() - games_.front().first_position;
  }
  // Including those that it has dropped.
  int64_t total_positions() const {
    return games_.empty() ? 0 : games_.back().first_position + games_.back().record.positions();
  }

  // Every position is as likely as any other. It is not empty.
  Draw Sample(Random& random) const;

  int64_t begin() const override { return end_ - std::ssize(games_); }
  int64_t end() const override { return end_; }
  void SerializeRecords(int64_t from, int64_t to, Archive& archive) override;

 private:
  struct Entry {
    int64_t first_position = 0;
    GameRecord record;
  };

  void Append(Entry entry);

  const Game& game_;
  const Options options_;
  std::deque<Entry> games_;
  int64_t end_ = 0;
};

}  // namespace rlserve
