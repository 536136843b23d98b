// A game between a person at a terminal and an agent.
#pragma once

#include <array>
#include <iosfwd>
#include <optional>
#include <string>
#include <vector>

#include "client/cli/play/remote_player.h"

namespace rlserve::cli {

inline constexpr std::array<const char*, 3> kSeatNames = {"first", "second", "third"};

struct Console {
  // Prompts for a move, and gives the answer in lower case. None if the person has left.
  std::optional<std::string> Ask() const;

  std::istream& in;
  std::ostream& out;
  // Show what is read, as a terminal would have.
  bool echo = false;
};

struct PlayedGame {
  std::vector<Move> moves;
  // The person's, unless they quit or the input ended first.
  std::optional<double> payoff;
};

// For a game with nothing hidden. The person has `seat`, and the agent any other. `random` is for
// the game's own chance.
absl::StatusOr<PlayedGame> PlayInTerminal(RemotePlayer& agent, int seat, Random random,
                                          const Console& console);

}  // namespace rlserve::cli
