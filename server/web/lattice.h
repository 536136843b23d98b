// An agent's observations, laid out along axes for a map.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "core/batch.h"
#include "envs/finite/mdp.h"
#include "rlserve/v1/page.pb.h"

namespace rlserve {

struct Lattice {
  // The most numbers in an observation that has no table.
  static constexpr int kMaxAxes = 8;

  // The states of a table, as its environment lays them out.
  static Lattice Of(std::shared_ptr<const FiniteModel> model);
  // An axis for each number. One with no bound goes `reach` beyond 0, or beyond its other bound.
  static Lattice Of(const Space& space, double reach);

  // A long one has fewer points than states.
  std::vector<v1::PageMap::Axis> axes;
  // By default the first axis runs across the page and, unless it is a line, the second up it.
  bool is_line = false;
  bool turnable = false;
  // For each action, if they move on a grid. They have no names yet.
  std::vector<v1::PageMap::Action> arrows;
  // Appends what the agent sees at a point of each axis, unless no action is taken there.
  std::function<bool(std::span<const int> point, Batch& observations, Masks& masks)> observe;
};

}  // namespace rlserve
