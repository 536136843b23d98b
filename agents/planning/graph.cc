#include "agents/planning/graph.h"

#include <algorithm>
#include <limits>
#include <queue>
#include <tuple>

#include "agents/greedy.h"

namespace rlserve::planning {

// Tarjan's algorithm, with a stack of its own because paths can be a million states long.
Components::Components(const Problem& problem, std::span<const uint8_t> allowed)
    : of(problem.state_count(), -1) {
  struct Visit {
    int state;
    int choice;
    int outcome;
    int lowest;  // The earliest unfinished state that it is known to reach.
  };
  constexpr int kFinished = std::numeric_limits<int>::max();
  std::vector<int32_t> order(problem.state_count(), 0);
  std::vector<Visit> path;
  std::vector<int32_t> unfinished;
  int visited = 0;
  const auto enter = [&](int state) {
    const int choice = problem.first_choice[state];
    order[state] = ++visited;
    unfinished.push_back(state);
    path.push_back({state, choice, problem.first_outcome[choice], visited});
  };
  const auto leave = [&] {
    const Visit visit = path.back();
    path.pop_back();
    if (visit.lowest < order[visit.state]) {
      path.back().lowest = std::min(path.back().lowest, visit.lowest);
      return;
    }
    while (order[visit.state] != kFinished) {
      order[unfinished.back()] = kFinished;
      of[unfinished.back()] = count();
      states.push_back(unfinished.back());
      unfinished.pop_back();
    }
    first.push_back(static_cast<int32_t>(states.size()));
  };

  for (int root : problem.states()) {
    if (order[root] == 0) enter(root);
    while (!path.empty()) {
      Visit& visit = path.back();
      if (visit.choice == problem.first_choice[visit.state + 1]) {
        leave();
      } else if (visit.outcome == problem.first_outcome[visit.choice + 1] ||
                 !IsLegal(allowed, visit.choice)) {
        visit.outcome = problem.first_outcome[++visit.choice];
      } else if (const int next = problem.next_states[visit.outcome++]; order[next] == 0) {
        enter(next);
      } else {
        visit.lowest = std::min(visit.lowest, order[next]);
      }
    }
  }
}

std::vector<int32_t> RecurrentStates(const Problem& chain) {
  const Components components(chain);
  Flags leaks(components.count());
  for (int state : chain.states()) {
    const int component = components.of[state];
    leaks[component] |= chain.ends[state];
    for (int outcome : chain.outcomes(state)) {
      if (components.of[chain.next_states[outcome]] != component) leaks[component] = 1;
    }
  }
  std::vector<int32_t> recurrent;
  for (int state : chain.states()) {
    if (!leaks[components.of[state]]) recurrent.push_back(state);
  }
  return recurrent;
}

Flags Reachable(const Problem& problem, std::span<const double> start) {
  Flags reached(problem.state_count());
  std::vector<int32_t> pending;
  const auto reach = [&](int state) {
    if (!reached[state]) pending.push_back(state);
    reached[state] = 1;
  };
  for (int state : problem.states()) {
    if (start[state] > 0) reach(state);
  }
  while (!pending.empty()) {
    const int state = pending.back();
    pending.pop_back();
    for (int choice : problem.choices(state)) {
      for (int outcome : problem.outcomes(choice)) reach(problem.next_states[outcome]);
    }
  }
  return reached;
}

// Grows the routed set as Prim's algorithm grows a tree. A plain breadth-first search would take a
// short path of long odds, whose expected length can be too large for floating point.
void Route(const Problem& problem, std::span<const uint8_t> allowed, std::span<int32_t> policy) {
  const Arrivals arrivals(problem);
  // Per choice and per state: the probability of an end or a routed state next.
  std::vector<double> progress(problem.choice_count());
  std::vector<double> best(problem.state_count(), -1);
  // Among equals the earliest offer wins, which keeps routes short.
  std::priority_queue<std::tuple<float, int, int>> offers;
  int offered = 0;
  const auto offer = [&](int choice, double probability) {
    const int state = arrivals.owners[choice];
    if (policy[state] >= 0 || !IsLegal(allowed, choice)) return;
    progress[choice] += probability;
    if (progress[choice] <= best[state]) return;
    best[state] = progress[choice];
    offers.emplace(static_cast<float>(progress[choice]), --offered, choice);
  };
  const auto announce = [&](int state) {
    for (int arrival : arrivals.at(state)) {
      offer(arrivals.choices[arrival], arrivals.weights[arrival]);
    }
  };

  const std::vector<double> ones(problem.state_count(), 1);
  for (int choice = 0; choice < problem.choice_count(); ++choice) {
    if (problem.ends[choice]) offer(choice, 1 - problem.Expect(choice, ones));
  }
  for (int state : problem.states()) {
    if (policy[state] >= 0) announce(state);
  }
  while (!offers.empty()) {
    const int choice = std::get<2>(offers.top());
    offers.pop();
    const int state = arrivals.owners[choice];
    if (policy[state] >= 0) continue;
    policy[state] = choice;
    announce(state);
  }
}

}  // namespace rlserve::planning
