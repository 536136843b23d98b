#include "server/hosting/runs/examiner.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "agents/games/exploitability.h"

namespace rlserve {
namespace {

// For each outcome of a table, or ending of a game.
constexpr double kSecondsPerOutcome = 2e-7;
// A table with more outcomes takes linear solves, whose cost for each grows with the square root.
constexpr double kFewOutcomes = 3000;

}  // namespace

std::unique_ptr<Examiner> Examiner::For(Agent& agent, const Env& env) {
  std::unique_ptr<Examiner> examiner(new Examiner(agent));
  double work = 0;
  if (env.spec().hidden_game != nullptr) {
    absl::StatusOr<GameTree> tree = GameTree::Of(*env.spec().hidden_game);
    if (!tree.ok()) return nullptr;
    work = static_cast<double>(tree->ending_count());
    examiner->tree_ = *std::move(tree);
  } else if (env.model() != nullptr && agent.memory_size() == 0) {
    // What a policy with memory does in a state would depend on how it got there.
    const auto outcomes = static_cast<double>(env.model()->mdp.next_states.size());
    work = outcomes * std::sqrt(std::max(outcomes / kFewOutcomes, 1.0));
    examiner->grader_.emplace(env.model(), env.spec(), agent.blueprint().discount(),
                              agent.traits());
  } else {
    return nullptr;
  }
  examiner->expected_seconds_ = kSecondsPerOutcome * work;
  return examiner;
}

Measurements Examiner::Grade(const Policy& policy, bool greedy) {
  if (grader_) return grader_->Grade(policy);
  Measurements grade;
  const auto add = [&](const char* name, bool greedily) {
    const std::optional<Profile> profile =
        ProfileOf(*tree_, greedily == greedy ? policy : *agent_.Freeze(greedily), greedily);
    if (profile) grade[name] = Exploitability(*tree_, *profile);
  };
  const bool mixed = agent_.traits().mixed_policy;
  add("exploitability", !mixed);
  if (mixed) add("greedy_exploitability", true);
  return grade;
}

}  // namespace rlserve
