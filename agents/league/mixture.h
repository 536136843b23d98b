// Several networks as one way to play.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "absl/strings/string_view.h"
#include "agents/games/game_tree.h"
#include "agents/league/view_network.h"
#include "agents/nn/floats.h"
#include "core/policy.h"

namespace rlserve {

// What all the mixtures of one league have in common. Immutable.
class MixtureGround {
 public:
  explicit MixtureGround(std::shared_ptr<const ViewNetwork> network);
  MixtureGround(const MixtureGround&) = delete;

  const ViewNetwork& network() const { return *network_; }
  // Set if the game hides something, and is small enough to go through.
  const std::optional<GameTree>& tree() const { return tree_; }
  // The tree's state for a row of `views`, if it has one.
  std::optional<int> StateOf(const Batch& views, int row) const;

 private:
  const std::shared_ptr<const ViewNetwork> network_;
  std::optional<GameTree> tree_;
  std::map<absl::string_view, int> states_;
};

// A mixture draws one of its parts for a whole game. A caller brings only a view, so where there is
// a tree this plays the equivalent, in which a part counts by its share times the chance that its
// own moves lead to the view. Elsewhere it counts by its share alone. Immutable.
class Mixture {
 public:
  struct Part {
    std::shared_ptr<const Floats> weights;
    double share = 0;
  };

  // There must be a part, and the shares must be above 0.
  Mixture(std::shared_ptr<const MixtureGround> ground, std::vector<Part> parts);

  const std::shared_ptr<const MixtureGround>& ground() const { return ground_; }
  const std::vector<Part>& parts() const { return parts_; }

  // The probabilities and the state values.
  Estimates Estimate(const Batch& views, const Masks& masks) const;
  // The same probabilities, in proportion.
  Symbol Export(PolicyGraph& graph) const;

 private:
  // Adds to those rows what the networks of `parts` say, each times its share.
  void Consult(std::span<const Part> parts, const Batch& views, const Masks& masks,
               std::span<const int> rows, Estimates& estimates) const;
  // False if the table lacks the row's view, or gives its legal moves nothing.
  bool LookUp(const Batch& views, const Masks& masks, int row, Estimates& estimates) const;
  Estimates Zeros(int rows) const;

  const std::shared_ptr<const MixtureGround> ground_;
  const std::vector<Part> parts_;
  // For each state of the tree.
  Estimates table_;
};

}  // namespace rlserve
