// A game that several clients share.
#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "core/batch.h"
#include "core/quota.h"
#include "core/random.h"
#include "envs/games/game.h"
#include "server/hosting/games/opponents.h"

namespace rlserve {

// Deals game after game once its seats are taken. It has no thread: a client that waits makes the
// moves of chance and of the hosted seats. Thread-safe, with one caller at a time for each seat.
class GameTable {
 public:
  using Clock = std::chrono::steady_clock;

  struct Plan {
    std::shared_ptr<const Game> game;
    // By seat. Null stands for the random player.
    std::map<int, std::shared_ptr<const HostedOpponent>> hosted = {};
    // For their searches.
    std::unique_ptr<Claim> memory = {};
    // How long a client may keep another waiting.
    std::chrono::duration<double> patience = {};
  };

  // All that a seat is ever shown.
  struct Turn {
    Batch view;
    std::vector<Move> legal_moves = {};
    std::string text = {};
    std::optional<double> payoff = {};  // Once the game is over.
  };

  explicit GameTable(Plan plan);

  const Game& game() const { return *plan_.game; }

  // Gives a client that seat, or else the first that is free.
  absl::StatusOr<int> Take(std::optional<int> seat);
  // Returns on the seat's turn, and once at the end of each game. Otherwise it gives the reason why
  // the table has ended, or the first error from `interruption`. A hosted seat's search asks that
  // often, and ends for either.
  absl::StatusOr<Turn> Wait(int seat, absl::FunctionRef<absl::Status()> interruption);
  // INVALID_ARGUMENT and FAILED_PRECONDITION change nothing. Any other error ended the table.
  absl::Status Play(int seat, int64_t move);
  // The first reason stands.
  void End(const absl::Status& reason);

 private:
  struct Seat {
    bool taken = false;
    bool told_to_move = false;
    bool owed_result = false;
    std::vector<float> memory;  // Of a hosted one.
  };

  // These need the lock, and no one to be thinking.
  bool playing() const { return position_ != nullptr && position_->mover() != kGameOver; }
  // The client's seat without which nothing can happen.
  std::optional<int> Awaited() const;
  absl::Status Impatience(int awaited) const;
  // Begins a game, or makes a move that is no client's. It lets go of the lock meanwhile.
  void Advance(std::unique_lock<std::mutex>& lock, absl::FunctionRef<absl::Status()> interruption);
  void Make(Move move);
  Turn Show(int seat) const;
  void Changed();

  const Plan plan_;
  std::mutex mutex_;
  std::condition_variable change_;
  Clock::time_point changed_at_;
  absl::Status end_;
  std::vector<Seat> seats_;
  // While this is set, the position, the generator and the memories belong to whoever set it.
  bool thinking_ = false;
  std::unique_ptr<Position> position_;
  Random random_;
};

}  // namespace rlserve
