// Which states of a problem lead to which.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "agents/planning/problem.h"

namespace rlserve::planning {

// The strongly connected components. Each is numbered after all those that it leads to.
struct Components {
  // `allowed` flags the choices to follow; empty means all.
  explicit Components(const Problem& problem, std::span<const uint8_t> allowed = {});

  int count() const { return static_cast<int>(first.size()) - 1; }
  std::span<const int32_t> members(int component) const {
    return std::span(states).subspan(first[component], first[component + 1] - first[component]);
  }

  std::vector<int32_t> of;  // Per state.
  std::vector<int32_t> first = {0};
  std::vector<int32_t> states;
};

// The states of a chain that recur for ever once they are reached.
std::vector<int32_t> RecurrentStates(const Problem& chain);

// Flags the states that some choices lead to from those with a `start` above 0, these included.
Flags Reachable(const Problem& problem, std::span<const double> start);

// Gives each state whose `policy` is -1 an `allowed` choice (any, if that is empty), such that
// following them surely reaches an end or a state that already had one. Where no choices can, it
// leaves -1. It prefers the choices that are likeliest to make progress.
void Route(const Problem& problem, std::span<const uint8_t> allowed, std::span<int32_t> policy);

}  // namespace rlserve::planning
