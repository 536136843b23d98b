// The opponents that a server offers to games: tree search, and its agents.
#pragma once

#include <atomic>
#include <chrono>
#include <memory>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "envs/games/opponent.h"

namespace rlserve {

class Agents;

// One whose search can be cut short.
class HostedOpponent : public Opponent {
 public:
  // Once `cancelled` says so, it settles for any legal move.
  virtual Move ChooseUnless(absl::FunctionRef<bool()> cancelled, const Position& position,
                            std::vector<float>& memory, Random& random) const = 0;

  Move Choose(const Position& position, std::vector<float>& memory, Random& random) const final {
    return ChooseUnless([] { return false; }, position, memory, random);
  }
};

// It must outlive the use of its opponents.
class HostedOpponents final : public Opponents {
 public:
  explicit HostedOpponents(Agents& agents) : agents_(agents) {}

  absl::StatusOr<std::shared_ptr<const Opponent>> Find(
      const OpponentRequest& request) const override {
    return Seat(request);
  }
  absl::StatusOr<std::shared_ptr<const HostedOpponent>> Seat(const OpponentRequest& request) const;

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
