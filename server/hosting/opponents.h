// The opponents that a server offers to games: tree search, and its agents.
#pragma once

#include <atomic>
#include <chrono>
#include <memory>

#include "absl/status/statusor.h"
#include "envs/games/opponent.h"

namespace rlserve {

class Agents;

// It must outlive the use of its opponents.
class HostedOpponents final : public Opponents {
 public:
  explicit HostedOpponents(Agents& agents) : agents_(agents) {}

  absl::StatusOr<std::shared_ptr<const Opponent>> Find(
      const OpponentRequest& request) const override;

  // Steps under way get a little time to end. After that, opponents move at random instead of
  // searching, so that no step holds up the server's exit.
  void BeginClosing();
  bool out_of_time() const { return Clock::now() > deadline_.load(); }

 private:
  using Clock = std::chrono::steady_clock;

  Agents& agents_;
  std::atomic<Clock::time_point> deadline_ = Clock::time_point::max();
};

}  // namespace rlserve
