// Spending a given time on the rated games that tell the most.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "agents/search/ladder.h"
#include "agents/search/model.h"
#include "core/random.h"

namespace rlserve {

// Pairs a ladder's entrants so as to narrow the intervals the most for each second, which mostly
// means players of like strength. It learns what games cost as it goes. Not thread-safe.
class Organizer {
 public:
  using Loader = absl::FunctionRef<absl::StatusOr<std::shared_ptr<const Model>>(int64_t version)>;

  // For each move of a version.
  static constexpr int kSimulations = 32;

  // `model` is any of the agent's.
  Organizer(std::shared_ptr<const Game> game, const Model& model);

  // The seconds that a game between two versions is expected to take.
  double game_seconds() const { return 2 * costs_.at(kVersions); }

  // Adds results to `ladder` for about `seconds` at most, or until there are plenty or `stop` says
  // so. The newest version is in every second match at least, beginning with the first.
  absl::Status Hold(Ladder& ladder, Loader load, double seconds, Random& random,
                    absl::FunctionRef<bool()> stop);

 private:
  struct Fixture {
    int player = 0;
    int opponent = 0;
    int openings = 0;
  };

  static constexpr int kVersions = -1;

  // None if no match fits in `seconds`.
  std::optional<Fixture> Choose(const Ladder& ladder, bool with_newest, double seconds);
  double& cost(const Entrant& entrant);

  const std::shared_ptr<const Game> game_;
  // The seconds that one side's moves take in a game, by its rollouts or kVersions.
  std::map<int, double> costs_;
};

}  // namespace rlserve
