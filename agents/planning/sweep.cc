#include "agents/planning/sweep.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <vector>

#include "core/team.h"

namespace rlserve::planning {
namespace {

// How many outcomes ahead a pass asks for values.
constexpr int kLead = 160;

// Problem::Backup for a pass up the choices. In a large table nearly every value read misses the
// cache, and asking for those of later outcomes early makes a sweep three times as fast.
template <bool kAhead>
struct PassBackup {
  PassBackup(const Problem& problem, std::span<const double> values)
      : first_outcome(problem.first_outcome.data()),
        next_states(problem.next_states.data()),
        weights(problem.weights.data()),
        rewards(problem.rewards.data()),
        values(values.data()) {}

  double operator()(int64_t choice) const {
    double sum = 0;
    for (int64_t outcome = first_outcome[choice]; outcome < first_outcome[choice + 1]; ++outcome) {
      if constexpr (kAhead) __builtin_prefetch(&values[next_states[outcome + kLead]]);
      sum += weights[outcome] * values[next_states[outcome]];
    }
    return rewards[choice] + sum;
  }

  const int32_t* first_outcome;
  const int32_t* next_states;
  const double* weights;
  const double* rewards;
  const double* values;
};

// Calls `visit(states, backup)` for the parts of a shard, in order.
template <class Visit>
void Pass(const Problem& problem, std::span<const double> values, int shard, Visit visit) {
  constexpr int kCachedStates = 1 << 15;
  const auto [first, last] = Shard(shard, problem.shards(), problem.state_count());
  // Looking ahead stops short of the table's end.
  int split = problem.state_count() > kCachedStates ? last : first;
  const int64_t end = std::ssize(problem.next_states) - kLead;
  while (split > first && problem.first_outcome[problem.first_choice[split]] > end) --split;
  visit(Indices{first, split}, PassBackup<true>(problem, values));
  visit(Indices{split, last}, PassBackup<false>(problem, values));
}

// Updates the state's choice, and returns its backup.
template <class Backup>
inline double Choose(const Problem& problem, int state, Choosing choosing, Backup backup) {
  const int kept = choosing.policy[state];
  double kept_value = -std::numeric_limits<double>::infinity();
  double best_value = kept_value;
  int best = kept;
  for (int choice : problem.choices(state)) {
    const double value = backup(choice);
    // Arithmetic instead of a branch, whose mispredictions would stop loads from overlapping.
    best += (choice - best) * (value > best_value);
    best_value = std::max(best_value, value);
    if (choosing.margin > 0 && choice == kept) kept_value = value;
  }
  if (choosing.margin > 0 && best_value - kept_value < choosing.margin) return kept_value;
  choosing.policy[state] = best;
  return best_value;
}

// `update(state, backup, switched)` gives a state's new value.
template <class Update>
Change SweepWith(const Problem& problem, std::span<const double> values, Team* team,
                 std::span<double> next, Update update) {
  std::vector<Change> changes(problem.shards());
  RunShards(team, problem.shards(), [&](int shard) {
    Pass(problem, values, shard, [&, values, next, update](Indices states, auto backup) {
      Change change = changes[shard];
      for (int state : states) {
        const double old_value = values[state];
        const double value = next[state] = update(state, backup, change.switched);
        change.least = std::min(change.least, value - old_value);
        change.most = std::max(change.most, value - old_value);
        change.magnitude =
            std::max(change.magnitude, std::max(std::abs(value), std::abs(old_value)));
      }
      changes[shard] = change;
    });
  });
  Change total;
  for (const Change& change : changes) {
    total = {std::min(total.least, change.least), std::max(total.most, change.most),
             std::max(total.magnitude, change.magnitude), total.switched + change.switched};
  }
  return total;
}

template <class Backup>
void UpAndDown(std::span<double> values, Backup backup) {
  const int count = static_cast<int>(values.size());
  for (int state = 0; state < count; ++state) values[state] = backup(state);
  for (int state = count - 1; state >= 0; --state) values[state] = backup(state);
}

}  // namespace

Change Sweep(const Problem& problem, std::span<const double> values, Choosing choosing, Team* team,
             std::span<double> next) {
  const auto update = [&problem](Choosing how, int state, auto backup, int& switched) {
    const int before = how.policy[state];
    const double value = Choose(problem, state, how, backup);
    switched += how.policy[state] != before;
    return value;
  };
  if (choosing.margin > 0) {
    return SweepWith(problem, values, team, next, std::bind_front(update, choosing));
  }
  // A margin that is known to be 0 takes work out of the inner loop.
  return SweepWith(problem, values, team, next, [=](int state, auto backup, int& switched) {
    return update({choosing.policy}, state, backup, switched);
  });
}

Change SweepChain(const Problem& chain, std::span<const double> values, Team* team,
                  std::span<double> next) {
  return SweepWith(chain, values, team, next,
                   [](int state, auto backup, int& /*switched*/) { return backup(state); });
}

void SweepInPlace(const Problem& problem, Choosing choosing, std::span<double> values) {
  const auto backup = [&](int choice) { return problem.Backup(choice, values); };
  UpAndDown(values, [&](int state) { return Choose(problem, state, choosing, backup); });
}

void SweepChainInPlace(const Problem& chain, std::span<double> values) {
  UpAndDown(values, [&](int state) { return chain.Backup(state, values); });
}

std::vector<double> Backups(const Problem& problem, std::span<const double> values, Team* team) {
  std::vector<double> backups(problem.choice_count());
  RunShards(team, problem.shards(), [&](int shard) {
    Pass(problem, values, shard, [&](Indices states, auto backup) {
      const Indices choices = {problem.first_choice[states.first],
                               problem.first_choice[states.last]};
      for (int choice : choices) backups[choice] = backup(choice);
    });
  });
  return backups;
}

double Magnitude(std::span<const double> values) {
  double magnitude = 0;
  for (double value : values) magnitude = std::max(magnitude, std::abs(value));
  return magnitude;
}

}  // namespace rlserve::planning
