// Applying Bellman's operator to every state.
#pragma once

#include <cstdint>
#include <limits>
#include <span>

#include "agents/planning/problem.h"

namespace rlserve::planning {

// What a sweep did to the values.
struct Change {
  double least = std::numeric_limits<double>::infinity();
  double most = -std::numeric_limits<double>::infinity();
  double magnitude = 0;  // The largest absolute value, old or new.
  int switched = 0;      // The states whose choice changed.
};

// A state keeps its choice unless another is better by `margin`. With a margin of 0 it takes the
// first of the best.
struct Choosing {
  std::span<int32_t> policy;
  double margin = 0;
};

// Sets `next` to the best backups of `values`. The result is the same at any thread count.
Change Sweep(const Problem& problem, std::span<const double> values, Choosing choosing, Team* team,
             std::span<double> next);
// The same for a chain, which has nothing to choose.
Change SweepChain(const Problem& chain, std::span<const double> values, Team* team,
                  std::span<double> next);

// Gauss-Seidel sweeps, up the states and down again: news travels far in one call.
void SweepInPlace(const Problem& problem, Choosing choosing, std::span<double> values);
void SweepChainInPlace(const Problem& chain, std::span<double> values);

// The backup of every choice.
std::vector<double> Backups(const Problem& problem, std::span<const double> values, Team* team);

double Magnitude(std::span<const double> values);

}  // namespace rlserve::planning
