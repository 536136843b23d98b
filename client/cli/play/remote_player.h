// An agent on a server, as one who chooses moves.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "client/cpp/remote_agent.h"
#include "envs/games/game.h"
#include "envs/registry.h"

namespace rlserve::cli {

struct Advice {
  Move move = 0;
  // For the mover, from -1 to 1, if the agent searches.
  std::optional<double> value;
  bool proven = false;
};

// It asks by Search if the agent learned by self-play, and otherwise by greedy Act.
class RemotePlayer {
 public:
  // FAILED_PRECONDITION unless the agent was made for a game.
  static absl::StatusOr<RemotePlayer> Open(const Client& client, const EnvRegistry& envs,
                                           const std::string& name, std::optional<int> simulations,
                                           uint64_t seed);

  const v1::AgentInfo& info() const { return info_; }
  const Game& game() const { return *game_; }

  // A legal move in `position`, where a seat is to move, and to which `moves` lead.
  absl::StatusOr<Advice> Choose(std::span<const Move> moves, const Position& position);

 private:
  RemotePlayer(const Client& client, RemoteAgent agent, uint64_t seed)
      : client_(client), agent_(std::move(agent)), random_(seed) {}

  absl::StatusOr<Advice> Search(std::span<const Move> moves, std::optional<int> simulations);
  absl::StatusOr<Advice> Recall(std::span<const Move> moves, const Position& position) const;
  // It moves `memory` on.
  absl::StatusOr<Advice> Act(const Position& position, std::vector<float>& memory) const;

  Client client_;
  RemoteAgent agent_;
  Random random_;
  v1::AgentInfo info_;
  std::shared_ptr<const Game> game_;
  bool searches_ = false;
  std::optional<int> simulations_;
};

// The move of that name, in any letter case.
std::optional<Move> FindMove(const Game& game, absl::string_view name);

}  // namespace rlserve::cli
