#include "agents/planning/grader.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "agents/planning/graph.h"
#include "agents/planning/iteration.h"
#include "agents/planning/occupancy.h"
#include "agents/planning/planner.h"

namespace rlserve {
namespace {

constexpr int kFallbackHorizon = 1000;
// Each figure gets a fraction of a second, and the optimum, which is found once, a second or two.
constexpr int64_t kMaxWork = 300'000'000;
constexpr int64_t kMaxOptimumWork = 1'000'000'000;
constexpr int64_t kMaxTable = 1 << 23;
constexpr int kEstimatesPerQuery = 1 << 16;

double Dot(std::span<const double> a, std::span<const double> b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

// Empty on failure.
std::vector<double> Converged(absl::StatusOr<Plan> plan) {
  if (!plan.ok() || !plan->converged) return {};
  return std::move(plan->values);
}

// Makes the states outside `kept` end at once, so that an endless loop among them does no harm.
Mdp Confined(Mdp mdp, const Flags& kept) {
  for (int state = 0; state < mdp.state_count(); ++state) {
    if (kept[state]) continue;
    std::fill(mdp.terminated.begin() + mdp.first_outcome[mdp.first_choice[state]],
              mdp.terminated.begin() + mdp.first_outcome[mdp.first_choice[state + 1]], 1);
  }
  return mdp;
}

// A policy as it runs from some start. What it would do in states that it never reaches does not
// matter, even if that is to loop for ever.
class Course {
 public:
  Course(const Mdp& mdp, std::span<const double> policy, std::span<const double> start)
      : mdp_(mdp),
        policy_(policy.begin(), policy.end()),
        start_(start),
        chain_(planning::MakeChain(mdp, 1, policy)),
        reached_(planning::Reachable(chain_, start)) {
    for (int state : chain_.states()) {
      if (reached_[state]) continue;
      std::fill(policy_.begin() + mdp.first_choice[state],
                policy_.begin() + mdp.first_choice[state + 1], 0);
    }
  }

  const Flags& reached() const { return reached_; }
  const std::vector<double>& rewards() const { return chain_.rewards; }

  // These are empty on failure.
  std::vector<double> Visits(int horizon) const {
    planning::Budget budget(kMaxWork, nullptr);
    return planning::VisitsWithin(horizon, chain_, planning::kOnlyChoice, start_, budget)
        .value_or(std::vector<double>());
  }
  std::vector<double> TrueValues(double discount) const {
    planning::Budget budget(kMaxWork, nullptr);
    return Converged(
        planning::Iterate(mdp_, planning::MakeChain(mdp_, discount, policy_), {}, budget));
  }

 private:
  const Mdp& mdp_;
  std::vector<double> policy_;
  std::span<const double> start_;
  planning::Problem chain_;
  Flags reached_;
};

void GradeValues(std::span<const double> learned, std::span<const double> truth,
                 const Flags& counted, std::span<const double> visits,
                 std::map<std::string, double>& grade) {
  if (learned.empty() || truth.empty()) return;
  std::vector<double> squares(truth.size());
  for (size_t state = 0; state < truth.size(); ++state) {
    if (counted[state]) squares[state] = std::pow(learned[state] - truth[state], 2);
  }
  grade["value_error_max"] = std::sqrt(*std::ranges::max_element(squares));
  if (visits.empty()) return;
  grade["value_error_mean_square"] =
      Dot(visits, squares) / std::accumulate(visits.begin(), visits.end(), 0.0);
}

}  // namespace

Grader::Grader(std::shared_ptr<const FiniteModel> model, const EnvSpec& spec, double discount,
               const LearnerTraits& traits)
    : model_(std::move(model)),
      horizon_(spec.max_episode_steps > 0 ? spec.max_episode_steps : kFallbackHorizon),
      discount_(discount),
      traits_(traits) {}

std::map<std::string, double> Grader::Grade(const Policy& policy) {
  const Mdp& mdp = model_->mdp;
  if (int64_t{mdp.state_count()} * mdp.action_count > kMaxTable ||
      mdp.next_states.size() > kMaxTable) {
    return {};
  }
  std::map<std::string, double> grade;
  const std::vector<double>& optimum = Optimum();
  if (!optimum.empty()) grade["optimal_value"] = Dot(mdp.start, optimum);
  const std::optional<Survey> greedy = Ask(policy, true);
  if (!greedy) return grade;

  const Course course(mdp, greedy->probabilities, mdp.start);
  const std::vector<double> visits = course.Visits(horizon_);
  if (!visits.empty()) grade["exact_return"] = Dot(visits, course.rewards());
  const std::vector<double> values = course.TrueValues(discount_);
  if (!values.empty()) grade["greedy_value"] = Dot(mdp.start, values);
  if (!values.empty() && !optimum.empty()) {
    grade["optimality_gap"] = std::max(0.0, grade["optimal_value"] - grade["greedy_value"]);
  }

  if (traits_.predicts) {
    GradeValues(greedy->values, values, course.reached(), visits, grade);
  } else if (!traits_.on_policy_values) {
    GradeValues(greedy->values, optimum, reachable_, visits, grade);
  } else if (const std::optional<Survey> exploring = Ask(policy, false)) {
    const Course explored(mdp, exploring->probabilities, mdp.start);
    const std::vector<double> spent = explored.Visits(horizon_);
    if (!spent.empty()) grade["exploring_return"] = Dot(spent, explored.rewards());
    if (!traits_.differential_values) {
      GradeValues(exploring->values, explored.TrueValues(discount_), explored.reached(), spent,
                  grade);
    }
  }
  std::erase_if(grade, [](const auto& entry) { return !std::isfinite(entry.second); });
  return grade;
}

const std::vector<double>& Grader::Optimum() {
  if (optimum_) return *optimum_;
  const Mdp& mdp = model_->mdp;
  const planning::Problem problem = planning::MakeProblem(mdp, 1);
  reachable_ = traits_.exploring_starts ? Flags(mdp.state_count(), 1)
                                        : planning::Reachable(problem, mdp.start);
  const PlanOptions options = {.discount = discount_, .max_work = kMaxOptimumWork};
  optimum_ = Converged(Solve(mdp, options));
  if (optimum_->empty() && std::ranges::count(reachable_, 0) > 0) {
    optimum_ = Converged(Solve(Confined(mdp, reachable_), options));
  }
  return *optimum_;
}

std::optional<Grader::Survey> Grader::Ask(const Policy& policy, bool greedy) const {
  const Mdp& mdp = model_->mdp;
  Survey survey = {std::vector<double>(mdp.choice_count()), std::vector<double>(mdp.state_count())};
  const size_t width = mdp.action_count;
  bool has_values = true;
  for (int next = 0; next < mdp.state_count();) {
    std::vector<int> states;
    Batch observations(model_->observations.space());
    Masks masks;
    for (; next < mdp.state_count() && states.size() * width < kEstimatesPerQuery; ++next) {
      if (mdp.first_choice[next] == mdp.first_choice[next + 1]) continue;
      states.push_back(next);
      observations.Append(model_->observations, next);
      masks.Append(model_->masks, next);
    }
    if (states.empty()) break;
    const Estimates estimates = policy.Estimate({observations, masks, greedy});
    if (estimates.probabilities.size() != states.size() * width) return std::nullopt;
    has_values = !estimates.state_values.empty() || !estimates.action_values.empty();

    for (size_t row = 0; row < states.size(); ++row) {
      const int state = states[row];
      for (int choice = mdp.first_choice[state]; choice < mdp.first_choice[state + 1]; ++choice) {
        const size_t entry = row * width + mdp.actions[choice];
        const double probability = survey.probabilities[choice] = estimates.probabilities[entry];
        if (!std::isfinite(probability)) return std::nullopt;
        if (probability > 0 && !estimates.action_values.empty()) {
          survey.values[state] += probability * estimates.action_values[entry];
        }
      }
      if (estimates.action_values.empty() && has_values) {
        survey.values[state] = estimates.state_values[row];
      }
    }
  }
  if (!has_values) survey.values.clear();
  return survey;
}

}  // namespace rlserve
