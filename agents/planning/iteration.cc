#include "agents/planning/iteration.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>

#include "absl/functional/function_ref.h"
#include "agents/planning/bound.h"
#include "agents/planning/free_loops.h"
#include "agents/planning/graph.h"
#include "agents/planning/linear.h"
#include "agents/planning/sweep.h"
#include "core/suggest.h"

namespace rlserve::planning {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr char kRemedy[] = "; use a discount below 1, or a horizon";

double Tolerance(const Problem& problem, const PlanOptions& options) {
  return options.tolerance.value_or(1e-9 * std::min(1.0, Magnitude(problem.rewards)));
}

// Solves a problem that contracts or has no free loops.
//
// Every method alternates a greedy sweep with more or less evaluation of the greedy policy. Values
// start below the policy's own and only rise. So they settle even in floating point, and a policy
// that stops ending its episodes has found a loop that pays.
class Iteration {
 public:
  Iteration(const Problem& problem, const PlanOptions& options,
            absl::FunctionRef<std::string(int)> name, Budget& budget)
      : problem_(problem),
        options_(options),
        name_(name),
        budget_(budget),
        tolerance_(Tolerance(problem, options)),
        values_(problem.state_count()),
        next_(problem.state_count()),
        policy_(problem.state_count(), -1),
        chain_(problem, options.team),
        slow_(!problem.contracts()) {}

  absl::StatusOr<Plan> Run() {
    if (!problem_.contracts()) RETURN_IF_ERROR(StartEpisodic());
    for (;;) {
      RETURN_IF_ERROR(budget_.Spend(problem_.size()));
      const Change change = Sweep(problem_, values_, choosing(), options_.team, next_);
      values_.swap(next_);
      ++iterations_;
      const double residual = std::max(change.most, -change.least);
      const bool settled =
          residual <= 3 * problem_.precision.Rounding(change.magnitude) || Stalled(residual);
      const bool last = settled || iterations_ >= options_.max_iterations;
      if (problem_.contracts()) {
        if (Conclude(Remainder(problem_, change), last)) return Finish(settled);
        Extrapolate(change);
      } else {
        ASSIGN_OR_RETURN(const bool done, ConcludeEpisodic(residual, last));
        if (done) return Finish(settled);
      }
      RETURN_IF_ERROR(Evaluate(change));
    }
  }

 private:
  // Without discounting, a switch that rounding alone suggests could close a loop.
  Choosing choosing() {
    if (problem_.contracts()) return {policy_};
    return {policy_,
            problem_.precision.Rounding(Magnitude(values_)) + std::numeric_limits<double>::min()};
  }

  // Finds a policy that ends every episode, and values below its own.
  absl::Status StartEpisodic() {
    Route(problem_, {}, policy_);
    if (const auto lost = std::ranges::find(policy_, -1); lost != policy_.end()) {
      return Invalid("from ", name_(static_cast<int>(lost - policy_.begin())),
                     " the episode never ends, and a loop pays or costs for ever, so its value ",
                     "is not finite", kRemedy);
    }
    const Problem& chain = chain_.Follow(policy_);
    const double worst = *std::ranges::min_element(chain.rewards);
    if (worst >= 0) return absl::OkStatus();
    ASSIGN_OR_RETURN(const auto steps, ExpectedSteps(chain, budget_));
    if (!steps) return IllConditioned();
    for (int state : problem_.states()) values_[state] = 2 * worst * (*steps)[state];
    return absl::OkStatus();
  }

  // Checks that a policy's chain has no endless loop.
  absl::Status CheckEnds(const Problem& chain) {
    if (problem_.contracts()) return absl::OkStatus();
    const std::vector<int32_t> loop = RecurrentStates(chain);
    if (loop.empty()) return absl::OkStatus();
    const int best = *std::ranges::max_element(loop, {}, [&](int s) { return chain.rewards[s]; });
    if (chain.rewards[best] <= 0) return IllConditioned();
    return Invalid("a loop through ", name_(best), " pays for ever, so its value is infinite",
                   kRemedy);
  }

  // Whether exact evaluations have stopped helping, as when their noise flips tied choices.
  bool Stalled(double residual) {
    if (!std::exchange(just_solved_, false)) return false;
    const double total = std::accumulate(values_.begin(), values_.end(), 0.0);
    if (residual >= least_residual_ && total <= most_total_) ++stalls_;
    least_residual_ = std::min(least_residual_, residual);
    most_total_ = std::max(most_total_, total);
    return stalls_ >= 3;
  }

  void Shift(double amount) {
    for (double& value : values_) value += amount;
  }

  // Moves the values up to their lower bound, or after the first sweep down to it.
  void Extrapolate(const Change& change) {
    const double low = Remainder(problem_, change).low;
    if (low > 0 || (iterations_ == 1 && change.least < 0)) Shift(low);
  }

  bool Conclude(Interval remainder, bool last) {
    const double unshifted = std::max(remainder.high, -remainder.low);
    if (unshifted <= tolerance_ || (last && unshifted <= remainder.width())) {
      bound_ = unshifted;  // Values that are already exact stay so.
    } else if (remainder.width() / 2 <= tolerance_ || last) {
      Shift(std::midpoint(remainder.low, remainder.high));
      bound_ = remainder.width() / 2 + problem_.precision.Rounding(Magnitude(values_));
    } else {
      return false;
    }
    return last || *bound_ <= tolerance_;
  }

  // The bound takes linear solves, so it is tried only when the last try suggests that it will do.
  absl::StatusOr<bool> ConcludeEpisodic(double residual, bool last) {
    const bool promising = last || residual * bound_per_residual_ <= tolerance_;
    if (promising || std::has_single_bit(static_cast<uint64_t>(iterations_))) {
      RETURN_IF_ERROR(CheckEnds(chain_.Follow(policy_)));
    }
    if (!promising) return false;
    ASSIGN_OR_RETURN(bound_, EpisodicBound(problem_, values_, policy_, budget_));
    if (last || bound_.value_or(kInfinity) <= tolerance_) return true;
    bound_per_residual_ = 2 * bound_.value_or(100 * tolerance_) / residual;
    return false;
  }

  Plan Finish(bool settled) {
    const double enough = settled && !options_.tolerance ? 1e-6 * Magnitude(values_) : 0;
    return {.values = std::move(values_),
            .policy = std::move(policy_),
            .error_bound = bound_,
            .converged = bound_.value_or(kInfinity) <= std::max(tolerance_, enough),
            .iterations = iterations_};
  }

  absl::Status Evaluate(const Change& improvement) {
    switch (options_.method) {
      case PlanMethod::kValueIteration:
      case PlanMethod::kIterativeEvaluation: return absl::OkStatus();
      case PlanMethod::kModifiedPolicyIteration:
        return SweepPolicy([&](int sweeps, const Change& /*change*/) {
          return sweeps >= options_.evaluation_sweeps;
        });
      case PlanMethod::kPolicyIteration: return SolvePolicy(LinearMethod::kFastest);
      case PlanMethod::kDirectEvaluation: return SolvePolicy(LinearMethod::kDirect);
      case PlanMethod::kAutomatic: break;
    }
    return slow_ ? EvaluateSlowMixing() : EvaluateFastMixing(improvement);
  }

  absl::Status SweepPolicy(absl::FunctionRef<bool(int sweeps, const Change&)> enough) {
    const Problem& chain = chain_.Follow(policy_);
    for (int sweeps = 1;; ++sweeps) {
      RETURN_IF_ERROR(budget_.Spend(chain.size()));
      const Change change = SweepChain(chain, values_, options_.team, next_);
      values_.swap(next_);
      if (!enough(sweeps, change)) continue;
      if (problem_.contracts()) Extrapolate(change);
      return absl::OkStatus();
    }
  }

  absl::Status SolvePolicy(LinearMethod method) {
    const Problem& chain = chain_.Follow(policy_);
    RETURN_IF_ERROR(CheckEnds(chain));
    just_solved_ = true;
    return SolveChain(chain, chain.rewards, method, budget_, values_);
  }

  // Where states mix quickly, every value soon changes by the same amount, and extrapolation does
  // the rest whatever the discount. The fewer choices changed, the more precision is worth having.
  absl::Status EvaluateFastMixing(const Change& improvement) {
    constexpr int kPatience = 8;
    constexpr double kSlowRate = 0.9;
    constexpr int kMostIterations = 30;
    const bool even = problem_.precision.most_weight - problem_.precision.least_weight < 1e-12;
    const auto spread = [even](const Change& change) {
      return change.most - (even ? change.least : 0);
    };
    const double first = spread(improvement);
    const double share = improvement.switched / static_cast<double>(problem_.state_count());
    const double goal = std::max({first * std::min(0.1, share),
                                  tolerance_ * (1 - problem_.precision.most_weight) / 2,
                                  problem_.precision.Rounding(improvement.magnitude)});
    double earlier = first;
    slow_ = iterations_ >= kMostIterations;
    return SweepPolicy([&](int sweeps, const Change& change) {
      if (spread(change) <= goal) return true;
      if (sweeps % kPatience != 0) return false;
      slow_ |= spread(change) > std::pow(kSlowRate, kPatience) * earlier;
      earlier = spread(change);
      return slow_;
    });
  }

  // Elsewhere, sweeps in place win on mazes and linear solves on diffusions. Giving each half of
  // the work is never much worse than knowing which.
  absl::Status EvaluateSlowMixing() {
    constexpr int kChainSweeps = 4;
    SweepInPlace(problem_, choosing(), values_);
    RETURN_IF_ERROR(budget_.Spend(2 * problem_.size()));
    if (const int64_t before = budget_.spent(); before >= next_solve_) {
      RETURN_IF_ERROR(SolvePolicy(LinearMethod::kFastest));
      next_solve_ = 2 * budget_.spent() - before;
      return absl::OkStatus();
    }
    const Problem& chain = chain_.Follow(policy_);
    for (int sweep = 0; sweep < kChainSweeps; ++sweep) SweepChainInPlace(chain, values_);
    return budget_.Spend(2 * kChainSweeps * chain.size());
  }

  const Problem& problem_;
  const PlanOptions& options_;
  absl::FunctionRef<std::string(int)> name_;
  Budget& budget_;
  double tolerance_;

  std::vector<double> values_;
  std::vector<double> next_;
  std::vector<int32_t> policy_;
  PolicyChain chain_;
  int64_t iterations_ = 0;
  std::optional<double> bound_;
  double bound_per_residual_ = 2;

  bool slow_;
  int64_t next_solve_ = 0;

  bool just_solved_ = false;
  double least_residual_ = kInfinity;
  double most_total_ = -kInfinity;
  int stalls_ = 0;
};

// Iteration reckons rounding by the largest value, so a few huge ones blur the rest. What is then
// left to add to each value is small, and solving for that restores them.
absl::StatusOr<Plan> IterateAndRefine(const Problem& problem, const PlanOptions& options,
                                      absl::FunctionRef<std::string(int)> name, Budget& budget) {
  constexpr int kMaxRefinements = 5;
  ASSIGN_OR_RETURN(Plan plan, Iteration(problem, options, name, budget).Run());
  PlanOptions finer = options;
  finer.tolerance = Tolerance(problem, options);
  const double harmless = options.tolerance.value_or(1000 * *finer.tolerance);
  const auto blurs = [&](std::optional<double> error) {
    return error > harmless &&
           std::ranges::any_of(plan.values, [&](double v) { return *error > 1e-6 * std::abs(v); });
  };
  if (plan.iterations >= options.max_iterations || !blurs(plan.error_bound)) return plan;

  bool sharp = false;
  for (int round = 0; round < kMaxRefinements && !sharp; ++round) {
    const Problem remainder = Advantages(problem, plan.values);
    absl::StatusOr<Plan> correction = Iteration(remainder, finer, name, budget).Run();
    if (absl::IsCancelled(correction.status())) return correction;
    if (!correction.ok()) break;
    for (int state : problem.states()) plan.values[state] += correction->values[state];
    plan.policy = std::move(correction->policy);
    plan.iterations += correction->iterations;
    sharp = !blurs(correction->error_bound);
  }
  if (problem.contracts()) {
    const std::vector<double> before = plan.values;
    const Interval rest =
        Remainder(problem, Sweep(problem, before, {plan.policy}, options.team, plan.values));
    plan.error_bound = std::max(rest.high, -rest.low);
  } else {
    ASSIGN_OR_RETURN(plan.error_bound, EpisodicBound(problem, plan.values, plan.policy, budget));
  }
  plan.converged &= sharp && plan.error_bound.has_value();
  return plan;
}

}  // namespace

absl::StatusOr<Plan> Iterate(const Mdp& mdp, const Problem& problem, const PlanOptions& options,
                             Budget& budget) {
  if (problem.contracts()) {
    const auto name = [&](int state) { return StateName(mdp, state); };
    return IterateAndRefine(problem, options, name, budget);
  }
  ASSIGN_OR_RETURN(const MergedProblem merged, MergeFreeLoops(problem, budget));
  const auto name = [&](int state) {
    const auto member = std::ranges::find(merged.states, state) - merged.states.begin();
    return StateName(mdp, static_cast<int>(member));
  };
  ASSIGN_OR_RETURN(Plan plan, IterateAndRefine(merged.problem, options, name, budget));
  plan.policy = ExpandPolicy(problem, merged, plan.policy);
  std::vector<double> values(problem.state_count());
  for (int state : problem.states()) values[state] = plan.values[merged.states[state]];
  plan.values = std::move(values);
  return plan;
}

std::string StateName(const Mdp& mdp, int state) {
  if (mdp.state_names.empty()) return absl::StrCat("state ", state);
  return absl::StrCat("state ", Quote(mdp.state_names[state]));
}

}  // namespace rlserve::planning
