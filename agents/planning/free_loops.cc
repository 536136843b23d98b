#include "agents/planning/free_loops.h"

#include <algorithm>

#include "agents/planning/graph.h"

namespace rlserve::planning {
namespace {

// Whether some outcome of `choice` leads to a state that is `outside`.
template <class Outside>
bool Leaves(const Problem& problem, int choice, Outside outside) {
  const Indices outcomes = problem.outcomes(choice);
  return std::any_of(problem.next_states.begin() + outcomes.first,
                     problem.next_states.begin() + outcomes.last, outside);
}

// Clears the flag of each choice that can leave its component, until none can. The components that
// remain are the maximal end components (de Alfaro, 1997) and single states.
absl::StatusOr<Components> KeepClosed(const Problem& problem, Flags& stays, Budget& budget) {
  const Arrivals arrivals(problem);
  // A state that cannot move to another is a component by itself. Acting on that at once saves a
  // round for each state of a corridor.
  std::vector<int32_t> moves(problem.state_count());
  std::vector<int32_t> stuck;
  for (int state : problem.states()) {
    for (int choice : problem.choices(state)) {
      moves[state] += stays[choice] && Leaves(problem, choice, [&](int s) { return s != state; });
    }
    if (moves[state] == 0) stuck.push_back(state);
  }
  const auto drop = [&](int choice) {
    stays[choice] = 0;
    if (--moves[arrivals.owners[choice]] == 0) stuck.push_back(arrivals.owners[choice]);
  };

  for (;;) {
    RETURN_IF_ERROR(budget.Spend(8 * problem.size()));
    while (!stuck.empty()) {
      const int state = stuck.back();
      stuck.pop_back();
      for (int arrival : arrivals.at(state)) {
        const int choice = arrivals.choices[arrival];
        if (stays[choice] && arrivals.owners[choice] != state) drop(choice);
      }
    }
    Components components(problem, stays);
    bool closed = true;
    for (int choice = 0; choice < problem.choice_count(); ++choice) {
      const int home = components.of[arrivals.owners[choice]];
      if (stays[choice] &&
          Leaves(problem, choice, [&](int s) { return components.of[s] != home; })) {
        drop(choice);
        closed = false;
      }
    }
    if (closed) return components;
  }
}

}  // namespace

absl::StatusOr<MergedProblem> MergeFreeLoops(const Problem& original, Budget& budget) {
  MergedProblem merged;
  merged.stays.resize(original.choice_count());
  for (int choice = 0; choice < original.choice_count(); ++choice) {
    merged.stays[choice] = original.rewards[choice] == 0 && !original.ends[choice];
  }
  ASSIGN_OR_RETURN(const Components loops, KeepClosed(original, merged.stays, budget));
  merged.states = loops.of;

  Problem& problem = merged.problem;
  problem.precision = original.precision;
  for (int loop = 0; loop < loops.count(); ++loop) {
    int staying = -1;
    for (int state : loops.members(loop)) {
      for (int choice : original.choices(state)) {
        if (merged.stays[choice]) {
          staying = choice;
          continue;
        }
        for (int outcome : original.outcomes(choice)) {
          problem.AddOutcome(loops.of[original.next_states[outcome]], original.weights[outcome]);
        }
        problem.EndChoice(original.rewards[choice], original.ends[choice]);
        merged.origins.push_back(choice);
      }
    }
    if (staying >= 0) {
      problem.EndChoice(0, true);
      problem.precision.least_weight = 0;
      merged.origins.push_back(staying);
    }
    problem.EndState();
  }
  return merged;
}

std::vector<int32_t> ExpandPolicy(const Problem& original, const MergedProblem& merged,
                                  std::span<const int32_t> policy) {
  std::vector<int32_t> expanded(original.state_count(), -1);
  for (int state : original.states()) {
    const int choice = merged.origins[policy[merged.states[state]]];
    const Indices own = original.choices(state);
    if (own.first <= choice && choice < own.last) expanded[state] = choice;
  }
  if (original.state_count() > merged.problem.state_count())
    Route(original, merged.stays, expanded);
  return expanded;
}

}  // namespace rlserve::planning
