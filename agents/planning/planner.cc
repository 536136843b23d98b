#include "agents/planning/planner.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <string>

#include "agents/planning/iteration.h"
#include "agents/planning/occupancy.h"
#include "agents/planning/sweep.h"

namespace rlserve {
namespace planning {
namespace {

// The part of `per_choice` that belongs to a state.
std::span<const double> Row(const Mdp& mdp, std::span<const double> per_choice, int state) {
  const int first = mdp.first_choice[state];
  return per_choice.subspan(first, mdp.first_choice[state + 1] - first);
}

absl::Status CheckPolicy(const Mdp& mdp, std::span<const double> policy) {
  if (policy.size() != mdp.actions.size()) {
    return Invalid("policy has ", policy.size(), " probabilities for ", mdp.actions.size(),
                   " pairs of a state and an action");
  }
  for (int state = 0; state < mdp.state_count(); ++state) {
    const std::span<const double> row = Row(mdp, policy, state);
    if (row.empty()) continue;
    if (const double least = *std::ranges::min_element(row); least < 0) {
      return Invalid("policy has a probability of ", least, " in ", StateName(mdp, state));
    }
    if (const double sum = std::accumulate(row.begin(), row.end(), 0.0);
        !(std::abs(sum - 1) <= 1e-5)) {
      return Invalid("policy gives the available actions of ", StateName(mdp, state),
                     " probabilities that sum to ", sum, ", not 1");
    }
  }
  return absl::OkStatus();
}

absl::Status Check(const Mdp& mdp, const PlanOptions& options) {
  if (!(options.discount >= 0 && options.discount <= 1)) {
    return Invalid("discount is ", options.discount, ", but must be from 0 to 1");
  }
  if (options.tolerance && !(*options.tolerance > 0 && std::isfinite(*options.tolerance))) {
    return Invalid("tolerance is ", *options.tolerance, ", but must be finite and above 0");
  }
  for (const auto& [field, count] : {std::pair<const char*, int64_t>{"horizon", options.horizon},
                                     {"evaluation_sweeps", options.evaluation_sweeps},
                                     {"max_iterations", options.max_iterations}}) {
    if (count < 0) return Invalid(field, " is ", count, ", but cannot be negative");
  }
  if (int64_t{options.horizon} * mdp.state_count() > PlanOptions::kMaxStepPolicy) {
    return TooLarge("a horizon of ", options.horizon, " times ", mdp.state_count(),
                    " states is over the limit of ", PlanOptions::kMaxStepPolicy);
  }
  const bool evaluates = options.method == PlanMethod::kIterativeEvaluation ||
                         options.method == PlanMethod::kDirectEvaluation;
  if (options.policy.empty()) {
    return evaluates ? Invalid("this method evaluates a policy, so it needs one")
                     : absl::OkStatus();
  }
  if (!evaluates && options.method != PlanMethod::kAutomatic) {
    return Invalid("this method finds a policy; to evaluate one, use 'iterative' or 'direct'");
  }
  return CheckPolicy(mdp, options.policy);
}

// Also sets `later` to the values of the second step.
absl::StatusOr<Plan> InduceBackward(const Problem& problem, const PlanOptions& options,
                                    Budget& budget, std::vector<double>& later) {
  const size_t states = problem.state_count();
  Plan plan = {.values = std::vector<double>(states),
               .step_policies = std::vector<int32_t>(options.horizon * states),
               .iterations = options.horizon};
  later.resize(states);
  double bound = 0;
  for (int step = options.horizon - 1; step >= 0; --step) {
    RETURN_IF_ERROR(budget.Spend(problem.size()));
    later.swap(plan.values);
    const Choosing choosing = {std::span(plan.step_policies).subspan(step * states, states)};
    const Change change = Sweep(problem, later, choosing, options.team, plan.values);
    bound = bound * problem.precision.most_weight + problem.precision.Rounding(change.magnitude);
  }
  plan.policy.assign(plan.step_policies.begin(), plan.step_policies.begin() + states);
  plan.error_bound = bound;
  plan.converged = bound <= options.tolerance.value_or(bound);
  return plan;
}

absl::StatusOr<std::vector<double>> StateDistribution(const Mdp& mdp, const Problem& problem,
                                                      const Plan& plan, int horizon,
                                                      Budget& budget) {
  std::vector<double> visits;
  if (horizon > 0) {
    const auto choose = [&](int step, int state) {
      return plan.step_policies[step * problem.state_count() + state];
    };
    ASSIGN_OR_RETURN(visits, VisitsWithin(horizon, problem, choose, mdp.start, budget));
  } else {
    Problem chain;
    Restrict(problem, plan.policy, chain);
    ASSIGN_OR_RETURN(visits, Visits(chain, mdp.start, budget));
  }
  const double total = std::accumulate(visits.begin(), visits.end(), 0.0);
  for (double& count : visits) count /= total > 0 ? total : 1;
  return visits;
}

// Turns the problem's choices into the MDP's actions, for one step or several.
void ChoicesToActions(const Mdp& mdp, const Problem& problem, std::span<int32_t> policy) {
  for (; !policy.empty(); policy = policy.subspan(mdp.state_count())) {
    for (int state : problem.states()) {
      const int choice = mdp.first_choice[state] + (policy[state] - problem.first_choice[state]);
      policy[state] = choice < mdp.first_choice[state + 1] ? mdp.actions[choice] : -1;
    }
  }
}

std::vector<int32_t> LikeliestActions(const Mdp& mdp, std::span<const double> policy) {
  std::vector<int32_t> actions(mdp.state_count(), -1);
  for (int state = 0; state < mdp.state_count(); ++state) {
    const std::span<const double> row = Row(mdp, policy, state);
    if (row.empty()) continue;
    const auto likeliest = std::ranges::max_element(row) - row.begin();
    actions[state] = mdp.actions[mdp.first_choice[state] + likeliest];
  }
  return actions;
}

std::vector<double> ActionValues(const Mdp& mdp, const Problem& problem,
                                 std::span<const double> values, Team* team) {
  std::vector<double> backups = Backups(problem, values, team);
  if (problem.choice_count() == mdp.choice_count()) return backups;
  // Closes the gaps that the choices of terminal states leave.
  for (int state : problem.states()) {
    int source = problem.first_choice[state];
    for (int choice : Indices{mdp.first_choice[state], mdp.first_choice[state + 1]}) {
      backups[choice] = backups[source++];
    }
  }
  backups.resize(mdp.choice_count());
  return backups;
}

}  // namespace
}  // namespace planning

absl::StatusOr<Plan> Solve(const Mdp& mdp, const PlanOptions& options) {
  using namespace planning;  // NOLINT(google-build-using-namespace)
  RETURN_IF_ERROR(Check(mdp, options));
  Budget budget(options.max_work, options.cancelled);
  const bool given = !options.policy.empty();
  Problem problem = given ? MakeChain(mdp, options.discount, options.policy)
                          : MakeProblem(mdp, options.discount, options.team);

  std::vector<double> later;
  ASSIGN_OR_RETURN(Plan plan, options.horizon > 0 ? InduceBackward(problem, options, budget, later)
                                                  : Iterate(mdp, problem, options, budget));
  for (int state = 0; state < mdp.state_count(); ++state) {
    if (mdp.IsTerminal(state)) plan.values[state] = 0;  // Extrapolation may have moved it a little.
  }
  if (options.state_distribution) {
    ASSIGN_OR_RETURN(plan.state_distribution,
                     StateDistribution(mdp, problem, plan, options.horizon, budget));
  }
  if (given) {
    plan.policy = LikeliestActions(mdp, options.policy);
    plan.step_policies = {};
    problem = MakeProblem(mdp, options.discount, options.team);
  } else {
    ChoicesToActions(mdp, problem, plan.policy);
    ChoicesToActions(mdp, problem, plan.step_policies);
  }
  plan.action_values =
      ActionValues(mdp, problem, options.horizon > 0 ? later : plan.values, options.team);
  return plan;
}

std::vector<double> UniformPolicy(const Mdp& mdp) {
  std::vector<double> policy;
  for (int state = 0; state < mdp.state_count(); ++state) {
    const int count = mdp.first_choice[state + 1] - mdp.first_choice[state];
    if (count > 0) policy.insert(policy.end(), count, 1.0 / count);
  }
  return policy;
}

}  // namespace rlserve
