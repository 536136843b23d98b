#include "agents/planning/sweep.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "core/team.h"

namespace rlserve::planning {
namespace {

// Problem::Backup for a pass up the choices. In a large table nearly every value read misses the
// cache, and asking for those of later outcomes early makes a sweep three times as fast.
inline double BackupAhead(const Problem& problem, int choice, std::span<const double> values) {
  constexpr int kLead = 160;
  const Indices outcomes = problem.outcomes(choice);
  const int lead = outcomes.last + kLead <= std::ssize(problem.next_states) ? kLead : 0;
  double sum = 0;
  for (int outcome : outcomes) {
    __builtin_prefetch(&values[problem.next_states[outcome + lead]]);
    sum += problem.weights[outcome] * values[problem.next_states[outcome]];
  }
  return problem.rewards[choice] + sum;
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
  if (best_value - kept_value < choosing.margin) return kept_value;
  choosing.policy[state] = best;
  return best_value;
}

template <class Backup>
Change SweepWith(const Problem& problem, std::span<const double> values, Team* team,
                 std::span<double> next, Backup backup) {
  const int shards = problem.shards();
  std::vector<Change> changes(shards);
  RunShards(team, shards, [&](int shard) {
    Change change;
    for (int state : Shard(shard, shards, problem.state_count())) {
      const double old_value = values[state];
      const double value = next[state] = backup(state, change.switched);
      change.least = std::min(change.least, value - old_value);
      change.most = std::max(change.most, value - old_value);
      change.magnitude = std::max(change.magnitude, std::max(std::abs(value), std::abs(old_value)));
    }
    changes[shard] = change;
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
  const auto backup = [&](int choice) { return BackupAhead(problem, choice, values); };
  return SweepWith(problem, values, team, next, [&](int state, int& switched) {
    const int before = choosing.policy[state];
    const double value = Choose(problem, state, choosing, backup);
    switched += choosing.policy[state] != before;
    return value;
  });
}

Change SweepChain(const Problem& chain, std::span<const double> values, Team* team,
                  std::span<double> next) {
  return SweepWith(chain, values, team, next,
                   [&](int state, int& /*switched*/) { return BackupAhead(chain, state, values); });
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
  const int shards = problem.shards();
  RunShards(team, shards, [&](int shard) {
    for (int choice : Shard(shard, shards, problem.choice_count())) {
      backups[choice] = BackupAhead(problem, choice, values);
    }
  });
  return backups;
}

double Magnitude(std::span<const double> values) {
  double magnitude = 0;
  for (double value : values) magnitude = std::max(magnitude, std::abs(value));
  return magnitude;
}

}  // namespace rlserve::planning
