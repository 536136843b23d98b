#include "agents/planning/problem.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <limits>
#include <numeric>

#include "core/huge_pages.h"
#include "core/team.h"

namespace rlserve::planning {
namespace {

constexpr double kEpsilon = std::numeric_limits<double>::epsilon();

// Consecutive choices of a problem, which one thread writes into room that is already there.
struct Part {
  Indices choices;
  Indices outcomes;
  Problem::Precision precision = {};
};

template <class T>
void ResizeHuge(std::vector<T>& array, size_t count) {
  ReserveHuge(array, count);
  array.resize(count);
}

// Clearing new memory takes a third of the time, so two threads share it.
void MakeRoom(int choices, size_t outcomes, Team* team, Problem& problem) {
  RunShards(team, 2, [&](int shard) {
    if (shard == 0) return ResizeHuge(problem.weights, outcomes);
    ResizeHuge(problem.next_states, outcomes);
    ResizeHuge(problem.first_outcome, choices + 1);
    ResizeHuge(problem.rewards, choices);
    ResizeHuge(problem.ends, choices);
  });
}

// Closes the gaps that outcomes which end an episode have left between the parts.
void Join(std::span<const Part> parts, Problem& problem) {
  int filled = 0;
  for (const auto& [choices, outcomes, precision] : parts) {
    if (const int gap = outcomes.first - filled; gap > 0) {
      for (int choice : choices) problem.first_outcome[choice + 1] -= gap;
      for (int outcome : outcomes) {
        problem.next_states[outcome - gap] = problem.next_states[outcome];
        problem.weights[outcome - gap] = problem.weights[outcome];
      }
    }
    filled += outcomes.size();
    problem.precision.Cover(precision);
  }
  problem.next_states.resize(filled);
  problem.weights.resize(filled);
}

// Adds a choice that mixes the MDP's `choices`, each in proportion to `share(choice)`. Dividing by
// the total makes thirds of probabilities written as 0.333333.
template <class Share>
inline void AddMixture(const Mdp& mdp, double discount, Indices choices, Share share, Part& part,
                       Problem& problem) {
  const auto each_outcome = [&](auto visit) {
    for (int choice : choices) {
      const double factor = share(choice);
      if (factor == 0) continue;
      for (int outcome : Indices{mdp.first_outcome[choice], mdp.first_outcome[choice + 1]}) {
        visit(outcome, factor * mdp.probabilities[outcome]);
      }
    }
  };
  double total = 0;
  double reward = 0;
  double gross_reward = 0;
  int terms = 0;
  each_outcome([&](int outcome, double probability) {
    total += probability;
    reward += probability * mdp.rewards[outcome];
    gross_reward += probability * std::abs(mdp.rewards[outcome]);
    ++terms;
  });

  const double scale = total > 0 ? 1 / total : 0;
  bool ends = discount < 1 || total == 0;
  double total_weight = 0;
  int place = part.outcomes.last;
  each_outcome([&](int outcome, double probability) {
    const double weight = probability * scale * discount;
    if (weight == 0) return;
    if (mdp.terminated[outcome]) {
      ends = true;
    } else {
      problem.next_states[place] = mdp.next_states[outcome];
      problem.weights[place++] = weight;
      total_weight += weight;
    }
  });

  // A sum of n products, each of a weight that is itself a sum of n terms, errs by under this.
  const double error = (terms + 3) * kEpsilon;
  // A fair bet must come out as exactly fair, or repeating it would pay for ever.
  if (std::abs(reward) <= error * gross_reward) reward = 0;
  const int added = part.choices.last++;
  problem.first_outcome[added + 1] = part.outcomes.last = place;
  problem.rewards[added] = reward * scale;
  problem.ends[added] = ends;

  // A reward is at most twice the magnitude, but for what cancelled in its own sum.
  part.precision.Cover({.least_weight = total_weight * (1 - error),
                        .most_weight = total_weight * (1 + error),
                        .relative = 3 * error,
                        .absolute = 2 * error * (gross_reward - std::abs(reward))});
}

Indices ChoicesOf(const Mdp& mdp, int state) {
  return {mdp.first_choice[state], mdp.first_choice[state + 1]};
}

// Makes `choice` the one of `state`, with its outcomes from `place` on. Returns where they end.
int CopyChoice(const Problem& problem, int choice, Problem& chain, int state, int place) {
  for (int outcome : problem.outcomes(choice)) {
    chain.next_states[place] = problem.next_states[outcome];
    chain.weights[place++] = problem.weights[outcome];
  }
  chain.rewards[state] = problem.rewards[choice];
  chain.ends[state] = problem.ends[choice];
  return place;
}

}  // namespace

Problem MakeProblem(const Mdp& mdp, double discount, Team* team) {
  Problem problem;
  problem.first_choice.resize(mdp.first_choice.size());
  for (int state : problem.states()) {
    problem.first_choice[state + 1] =
        problem.first_choice[state] + std::max(ChoicesOf(mdp, state).size(), 1);
  }
  // A small table is not worth waking a thread for.
  if (mdp.next_states.size() < Problem::kShardSize) team = nullptr;
  MakeRoom(problem.first_choice.back(), mdp.next_states.size(), team, problem);

  const int shards = problem.shards();
  std::vector<Part> parts(shards);
  const auto whole = [](int /*choice*/) { return 1.0; };
  RunShards(team, shards, [&](int shard) {
    const Indices states = Shard(shard, shards, mdp.state_count());
    const int first_choice = problem.first_choice[states.first];
    const int first_outcome = mdp.first_outcome[mdp.first_choice[states.first]];
    Part part = {{first_choice, first_choice}, {first_outcome, first_outcome}};
    for (int state : states) {
      const auto [first, last] = ChoicesOf(mdp, state);
      // A terminal state's one choice mixes nothing.
      for (int choice : Indices{first, std::max(last, first + 1)}) {
        AddMixture(mdp, discount, {choice, std::min(choice + 1, last)}, whole, part, problem);
      }
    }
    parts[shard] = part;
  });
  Join(parts, problem);
  return problem;
}

Problem MakeChain(const Mdp& mdp, double discount, std::span<const double> policy) {
  size_t outcomes = 0;
  for (int choice : Indices{0, mdp.choice_count()}) {
    if (policy[choice] != 0) outcomes += mdp.first_outcome[choice + 1] - mdp.first_outcome[choice];
  }
  Problem chain;
  chain.first_choice.resize(mdp.first_choice.size());
  std::iota(chain.first_choice.begin(), chain.first_choice.end(), 0);
  MakeRoom(mdp.state_count(), outcomes, nullptr, chain);
  Part part = {};
  const auto share = [policy](int choice) { return policy[choice]; };
  for (int state : chain.states()) {
    AddMixture(mdp, discount, ChoicesOf(mdp, state), share, part, chain);
  }
  Join({&part, 1}, chain);
  return chain;
}

Problem Advantages(Problem problem, std::span<const double> values) {
  std::vector<double> sizes(values.size());
  std::ranges::transform(values, sizes.begin(), [](double value) { return std::abs(value); });
  for (int state : problem.states()) {
    for (int choice : problem.choices(state)) {
      const double advantage = problem.Backup(choice, values) - values[state];
      const double gross = std::abs(problem.rewards[choice]) + problem.Expect(choice, sizes);
      const bool is_noise = std::abs(advantage) <= problem.precision.relative * gross;
      problem.rewards[choice] = is_noise ? 0 : advantage;
    }
  }
  problem.precision.absolute = 0;
  return problem;
}

void Restrict(const Problem& problem, std::span<const int32_t> policy, Problem& chain, Team* team) {
  const int states = problem.state_count();
  chain.precision = problem.precision;
  chain.first_choice.resize(states + 1);
  chain.first_outcome.resize(states + 1);
  chain.rewards.resize(states);
  chain.ends.resize(states);

  const int shards = problem.shards();
  std::vector<int32_t> offsets(shards + 1);
  RunShards(team, shards, [&](int shard) {
    int count = 0;
    for (int state : Shard(shard, shards, states)) count += problem.outcomes(policy[state]).size();
    offsets[shard + 1] = count;
  });
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  ResizeHuge(chain.next_states, offsets.back());
  ResizeHuge(chain.weights, offsets.back());

  RunShards(team, shards, [&](int shard) {
    int filled = offsets[shard];
    for (int state : Shard(shard, shards, states)) {
      filled = CopyChoice(problem, policy[state], chain, state, filled);
      chain.first_choice[state + 1] = state + 1;
      chain.first_outcome[state + 1] = filled;
    }
  });
}

const Problem& PolicyChain::Follow(std::span<const int32_t> policy) {
  std::atomic<bool> fits = !policy_.empty();
  const int shards = fits ? problem_.shards() : 0;
  RunShards(team_, shards, [&](int shard) {
    for (int state : Shard(shard, shards, problem_.state_count())) {
      if (policy[state] == policy_[state]) continue;
      if (problem_.outcomes(policy[state]).size() != chain_.outcomes(state).size()) {
        fits = false;
        return;
      }
      CopyChoice(problem_, policy[state], chain_, state, chain_.first_outcome[state]);
    }
  });
  if (!fits) Restrict(problem_, policy, chain_, team_);
  policy_.assign(policy.begin(), policy.end());
  return chain_;
}

Arrivals::Arrivals(const Problem& problem)
    : first(problem.first_choice.size()),
      choices(problem.weights.size()),
      weights(problem.weights.size()),
      owners(problem.choice_count()) {
  for (int next_state : problem.next_states) ++first[next_state + 1];
  std::partial_sum(first.begin(), first.end(), first.begin());
  std::vector<int32_t> filled = first;
  for (int state : problem.states()) {
    for (int choice : problem.choices(state)) {
      owners[choice] = state;
      for (int outcome : problem.outcomes(choice)) {
        const int slot = filled[problem.next_states[outcome]]++;
        choices[slot] = choice;
        weights[slot] = problem.weights[outcome];
      }
    }
  }
}

}  // namespace rlserve::planning
