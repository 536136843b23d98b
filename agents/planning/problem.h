// The form in which the planners read an MDP.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "envs/finite/mdp.h"

namespace rlserve {
class Team;
}

namespace rlserve::planning {

// The integers [first, last), for a range-based loop.
struct Indices {
  struct Iterator {
    int operator*() const { return index; }
    void operator++() { ++index; }
    bool operator!=(Iterator other) const { return index < other.index; }
    int index;
  };
  Iterator begin() const { return {first}; }
  Iterator end() const { return {last}; }
  int size() const { return last - first; }

  int first;
  int last;
};

// One of `shards` nearly equal parts of [0, count).
inline Indices Shard(int shard, int shards, int64_t count) {
  return {static_cast<int>(count * shard / shards), static_cast<int>(count * (shard + 1) / shards)};
}

// The equations v(s) = max over the choices of s of (reward + sum of weight * v(next state)). A
// weight is the discount times the probability of going on to that state, and is above 0. Every
// state has a choice. A *chain* is a problem with exactly one each, numbered like its state.
struct Problem {
  static constexpr int kShardSize = 1 << 15;

  int state_count() const { return static_cast<int>(first_choice.size()) - 1; }
  int choice_count() const { return static_cast<int>(rewards.size()); }
  // The work of one pass.
  int64_t size() const { return static_cast<int64_t>(rewards.size() + weights.size()); }
  // How many parts a pass is cut into for threads to share.
  int shards() const { return static_cast<int>(size() / kShardSize) + 1; }

  Indices states() const { return {0, state_count()}; }
  Indices choices(int state) const { return {first_choice[state], first_choice[state + 1]}; }
  Indices outcomes(int choice) const { return {first_outcome[choice], first_outcome[choice + 1]}; }

  double Expect(int choice, std::span<const double> values) const {
    double sum = 0;
    for (int outcome : outcomes(choice)) sum += weights[outcome] * values[next_states[outcome]];
    return sum;
  }
  double Backup(int choice, std::span<const double> values) const {
    return rewards[choice] + Expect(choice, values);
  }

  // Whether every choice discounts, or ends the episode, enough for a useful error bound.
  bool contracts() const { return precision.most_weight < 1 - 1e-9; }

  // A problem is built in order: a choice's outcomes, then its end, and a state's after its last.
  void AddOutcome(int next_state, double weight) {
    next_states.push_back(next_state);
    weights.push_back(weight);
  }
  void EndChoice(double reward, bool can_end) {
    rewards.push_back(reward);
    ends.push_back(can_end);
    first_outcome.push_back(static_cast<int32_t>(weights.size()));
  }
  void EndState() { first_choice.push_back(choice_count()); }

  std::vector<int32_t> first_choice = {0};

  // Per choice.
  std::vector<int32_t> first_outcome = {0};
  std::vector<double> rewards;
  Flags ends;  // Its weights sum to less than 1.

  // Per outcome.
  std::vector<int32_t> next_states;
  std::vector<double> weights;

  // What error bounds need to know. It holds for any subset of the choices too.
  struct Precision {
    // Makes it hold for the choices of `other` too.
    void Cover(const Precision& other) {
      least_weight = std::min(least_weight, other.least_weight);
      most_weight = std::max(most_weight, other.most_weight);
      relative = std::max(relative, other.relative);
      absolute = std::max(absolute, other.absolute);
    }

    // The sum of each choice's weights lies between these.
    double least_weight = 1;
    double most_weight = 0;
    // How far a computed backup can be from the MDP's exact one, if neither it nor the values that
    // it reads exceed `magnitude`.
    double Rounding(double magnitude) const { return relative * magnitude + absolute; }
    double relative = 0;
    double absolute = 0;
  } precision;
};

// The choices of each state are the MDP's, in order. A terminal state gets one that pays nothing.
Problem MakeProblem(const Mdp& mdp, double discount, Team* team = nullptr);

// The chain of a policy that has a probability for each choice of the MDP. A state where all are 0
// becomes terminal.
Problem MakeChain(const Mdp& mdp, double discount, std::span<const double> policy);

// The problem whose solution is what must be added to `values`: each reward becomes its choice's
// backup less its state's value, or 0 if that is only rounding.
Problem Advantages(Problem problem, std::span<const double> values);

// Makes `chain` that of `policy`, which names a choice for each state. It reuses the memory.
void Restrict(const Problem& problem, std::span<const int32_t> policy, Problem& chain,
              Team* team = nullptr);

// The chain of a policy that changes a little at a time.
class PolicyChain {
 public:
  PolicyChain(const Problem& problem, Team* team) : problem_(problem), team_(team) {}

  // As Restrict, but where it can, it rewrites only the choices that changed since the last call.
  const Problem& Follow(std::span<const int32_t> policy);

 private:
  const Problem& problem_;
  Team* team_;
  std::vector<int32_t> policy_;
  Problem chain_;
};

// The outcomes of a problem, grouped by where they lead.
struct Arrivals {
  explicit Arrivals(const Problem& problem);

  Indices at(int state) const { return {first[state], first[state + 1]}; }

  std::vector<int32_t> first;
  std::vector<int32_t> choices;
  std::vector<double> weights;
  std::vector<int32_t> owners;  // Per choice of the problem: its state.
};

}  // namespace rlserve::planning
