// The Search call.
#pragma once

#include <atomic>
#include <cstdint>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "agents/search/player.h"
#include "rlserve/v1/self_play_service.pb.h"

namespace rlserve {

// Keeps the searches of one server within bounds. Thread-safe.
class Searches {
 public:
  static constexpr int kMaxSimulations = 1'000'000;
  // A tree grows by at most one edge for each move of the game with each simulation. These are for
  // one search, and for all that are under way.
  static constexpr int64_t kMaxEdges = 1 << 24;
  static constexpr int64_t kMaxTotalEdges = 4 * kMaxEdges;
  // Each holds a thread.
  static constexpr int kMaxSearches = 256;

  // `player` has the model, if there is one, and the options that the request does not set.
  absl::Status Answer(const Game& game, Player player, const v1::SearchRequest& request,
                      absl::FunctionRef<bool()> cancelled, v1::SearchResponse& response);

 private:
  std::atomic<int64_t> searches_ = 0;
  std::atomic<int64_t> edges_ = 0;
};

}  // namespace rlserve
