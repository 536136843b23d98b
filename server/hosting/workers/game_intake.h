// The ways in which clients' games reach an agent's inbox.
#pragma once

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <mutex>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "agents/games/game_record.h"
#include "server/hosting/workers/game_ledger.h"

namespace rlserve {

class Agent;
struct AgentState;

// One SubmitGames call, already judged, so what it does to an agent depends on nothing but the
// agent's ledger.
struct Submission {
  std::string worker;
  uint64_t first_game = 0;
  // One of each for every game. A game that is to be stored has passed CheckRecord.
  std::vector<Fate> fates;
  std::vector<GameRecord> games;
  // Set by StoreSubmission: how many games, at the front, the ledger already had.
  int repeats = 0;
};

// The only way in for workers' games. It moves the games out, and sets `fates` to the ledger's.
absl::Status StoreSubmission(Submission& submission, AgentState& state);

// One UploadGames call, all of whose games have passed CheckRecord.
struct GameUpload {
  std::string writer;
  uint64_t sequence = 0;
  std::vector<GameRecord> games;
};

// The only way in for games that are to be imitated. A repeat changes nothing.
absl::Status StoreUpload(GameUpload upload, AgentState& state);

// Makes the updates that are due, one to a turn, until none is or `enough` says so.
absl::Status CatchUp(Agent& agent, absl::FunctionRef<bool()> enough);

// A run holds its agent for a whole update, so calls that took a turn each would get through at a
// few dozen a second. Here the first in line takes a turn for those behind it too, as LevelDB's
// writers do. Thread-safe.
class SubmissionQueue {
 public:
  // Each holds a thread. A worker calls once a second, so this many can sit out a pause that long.
  static constexpr size_t kMaxWaiting = 1024;
  // This bounds their memory.
  static constexpr size_t kMaxWaitingGames = 1 << 18;

  // What Store would say now of the line's length, for a caller that has work to do first.
  absl::Status CheckRoom();
  // StoreSubmission, in its turn. RESOURCE_EXHAUSTED at once if the line is full.
  absl::Status Store(Submission& submission, Agent& agent);

 private:
  struct Caller {
    Submission& submission;
    size_t games_so_far = 0;  // Its own, and those of all before it since the line was empty.
    absl::Status outcome = {};
    bool served = false;
    std::condition_variable wake = {};
  };

  // Needs `mutex_`.
  absl::Status CheckLength() const;
  // Stores the submissions at the front of the line, and returns how many.
  size_t TakeTurn(Agent& agent);

  std::mutex mutex_;
  std::deque<Caller*> line_;
};

}  // namespace rlserve
