#include "server/services/planning/solve_messages.h"

#include <algorithm>
#include <numeric>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/numbers.h"
#include "agents/planning/iteration.h"
#include "core/status.h"
#include "core/suggest.h"
#include "core/wire.h"
#include "envs/control/control_problem.h"

namespace rlserve {
namespace {

using planning::StateName;
using v1::SolveResponse;

absl::StatusOr<PlanMethod> ReadMethod(v1::SolveMethod method) {
  switch (method) {
    case v1::SOLVE_METHOD_UNSPECIFIED:
    case v1::SOLVE_METHOD_AUTO: return PlanMethod::kAutomatic;
    case v1::SOLVE_METHOD_VALUE_ITERATION: return PlanMethod::kValueIteration;
    case v1::SOLVE_METHOD_POLICY_ITERATION: return PlanMethod::kPolicyIteration;
    case v1::SOLVE_METHOD_MODIFIED_POLICY_ITERATION: return PlanMethod::kModifiedPolicyIteration;
    case v1::SOLVE_METHOD_ITERATIVE: return PlanMethod::kIterativeEvaluation;
    case v1::SOLVE_METHOD_DIRECT: return PlanMethod::kDirectEvaluation;
    default: return Invalid("method is ", static_cast<int>(method), ", which is no SolveMethod");
  }
}

// `choose(state)` gives the action's position, or an error.
absl::StatusOr<std::vector<double>> Certain(
    const Mdp& mdp, absl::FunctionRef<absl::StatusOr<int64_t>(int)> choose) {
  std::vector<double> probabilities(mdp.choice_count());
  for (int state = 0; state < mdp.state_count(); ++state) {
    if (mdp.IsTerminal(state)) continue;
    ASSIGN_OR_RETURN(const int64_t action, choose(state));
    const bool exists = action >= 0 && action < mdp.action_count;
    const int choice = exists ? mdp.FindChoice(state, static_cast<int>(action)) : -1;
    if (choice < 0) return Invalid("policy has an action that ", StateName(mdp, state), " lacks");
    probabilities[choice] = 1;
  }
  return probabilities;
}

absl::StatusOr<std::vector<double>> ReadNamedActions(const v1::GivenPolicy& policy, const Mdp& mdp,
                                                     int first_action) {
  if (policy.action_names_size() != mdp.state_count()) {
    return Invalid("policy has ", policy.action_names_size(), " actions, but there are ",
                   mdp.state_count(), " states");
  }
  absl::flat_hash_map<absl::string_view, int> positions;
  for (int position = 0; const std::string& name : mdp.action_names) positions[name] = position++;
  return Certain(mdp, [&](int state) -> absl::StatusOr<int64_t> {
    const std::string& name = policy.action_names(state);
    if (const auto found = positions.find(name); found != positions.end()) return found->second;
    if (int number = 0; positions.empty() && absl::SimpleAtoi(name, &number)) {
      return int64_t{number} - first_action;
    }
    return Invalid("policy has the unknown action ", Quote(name), " in ", StateName(mdp, state),
                   Suggest(name, mdp.action_names));
  });
}

// Fills responses, and sends each when it is full.
class Pieces {
 public:
  Pieces(SolveResponse first, v1::TensorForm form,
         absl::FunctionRef<bool(const SolveResponse&)> send)
      : piece_(std::move(first)), form_(form), send_(send) {}

  template <class T>
  void Add(v1::Tensor* (SolveResponse::*field)(), const std::vector<T>& array) {
    const size_t width = form_ == v1::TENSOR_FORM_DATA ? sizeof(T) : sizeof(double);
    std::vector<T> part;
    for (size_t done = 0; done < array.size() && open_; done += part.size()) {
      const size_t count = std::min(array.size() - done, (kPieceBytes - bytes_) / width + 1);
      part.assign(array.begin() + done, array.begin() + done + count);
      WriteArray(part, form_, *(piece_.*field)());
      Grow(count * width);
    }
  }

  void Add(std::string* (SolveResponse::*field)(), const std::vector<std::string>& names) {
    for (const std::string& name : names) {
      *(piece_.*field)() = name;
      Grow(name.size() + 8);
    }
  }

  // Whether every piece so far was sent.
  bool Flush() {
    if (bytes_ > 0) open_ = open_ && send_(piece_);
    piece_.Clear();
    bytes_ = 0;
    return open_;
  }

 private:
  static constexpr size_t kPieceBytes = 1 << 20;

  void Grow(size_t bytes) {
    if ((bytes_ += bytes) >= kPieceBytes) Flush();
  }

  SolveResponse piece_;
  v1::TensorForm form_;
  absl::FunctionRef<bool(const SolveResponse&)> send_;
  size_t bytes_ = 0;
  bool open_ = true;
};

void AddGrid(const ControlGrid& grid, int points, Pieces& pieces) {
  std::vector<double> coordinates;
  for (int state = 0; state < points; ++state) {
    const Point point = grid.Coordinates(state);
    coordinates.insert(coordinates.end(), point.begin(), point.begin() + grid.axes.size());
  }
  pieces.Add(&SolveResponse::mutable_coordinates, coordinates);
  pieces.Add(&SolveResponse::mutable_controls, grid.controls);
}

}  // namespace

absl::StatusOr<PlanOptions> ReadPlanOptions(const v1::SolveRequest& request, const Mdp& mdp) {
  PlanOptions options = {.horizon = request.horizon(),
                         .state_distribution = request.state_distribution()};
  ASSIGN_OR_RETURN(options.method, ReadMethod(request.method()));
  if (mdp.control_grid) options.discount = 1;
  if (request.has_discount()) options.discount = request.discount();
  if (mdp.control_grid && (options.discount != 1 || options.horizon != 0)) {
    return Invalid("the steps of a control problem take unequal times, so it has no use for a ",
                   "discount or a horizon; set its rate instead");
  }
  if (request.has_tolerance()) options.tolerance = request.tolerance();
  if (request.max_iterations() != 0) options.max_iterations = request.max_iterations();
  if (request.evaluation_sweeps() != 0) options.evaluation_sweeps = request.evaluation_sweeps();
  return options;
}

absl::StatusOr<std::vector<double>> ReadGivenPolicy(const v1::GivenPolicy& policy, const Mdp& mdp,
                                                    int first_action) {
  const bool has_actions = !IsAbsent(policy.actions());
  const bool has_names = !policy.action_names().empty();
  if (policy.uniform() + has_actions + has_names + !IsAbsent(policy.probabilities()) != 1) {
    return Invalid("policy needs exactly one of uniform, actions, action_names and probabilities");
  }
  if (policy.uniform()) return UniformPolicy(mdp);
  if (has_names) return ReadNamedActions(policy, mdp, first_action);
  if (has_actions) {
    std::vector<int32_t> actions;
    RETURN_IF_ERROR(ReadArray(policy.actions(), "policy.actions", mdp.state_count(), actions));
    return Certain(mdp, [&](int state) { return int64_t{actions[state]} - first_action; });
  }
  std::vector<double> table;
  RETURN_IF_ERROR(ReadArray(policy.probabilities(), "policy.probabilities", mdp.state_count(),
                            table, mdp.action_count));
  std::vector<double> probabilities(mdp.choice_count());
  for (size_t state = 0; state < mdp.state_count(); ++state) {
    for (int choice = mdp.first_choice[state]; choice < mdp.first_choice[state + 1]; ++choice) {
      probabilities[choice] = table[state * mdp.action_count + mdp.actions[choice]];
    }
  }
  return probabilities;
}

bool WriteAnswer(v1::SolveSummary summary, const Mdp& mdp, Plan plan, v1::TensorForm form,
                 absl::FunctionRef<bool(const SolveResponse&)> send) {
  summary.set_state_count(mdp.state_count());
  summary.set_action_count(mdp.action_count);
  summary.set_iterations(plan.iterations);
  if (plan.error_bound) summary.set_error_bound(*plan.error_bound);
  summary.set_converged(plan.converged);
  summary.set_start_value(
      std::inner_product(mdp.start.begin(), mdp.start.end(), plan.values.begin(), 0.0));
  if (mdp.control_grid) {
    for (const Axis& axis : mdp.control_grid->axes) summary.add_grid_points(axis.points);
  }
  const auto numbered = [first = summary.first_action()](std::vector<int32_t> actions) {
    for (int32_t& action : actions) action += first;
    return actions;
  };

  SolveResponse first;
  *first.mutable_summary() = std::move(summary);
  Pieces pieces(std::move(first), form, send);
  pieces.Add(&SolveResponse::mutable_values, plan.values);
  pieces.Add(&SolveResponse::mutable_policy, numbered(std::move(plan.policy)));
  pieces.Add(&SolveResponse::mutable_action_values, plan.action_values);
  if (mdp.choice_count() < int64_t{mdp.state_count()} * mdp.action_count) {
    std::vector<int32_t> counts(mdp.state_count());
    std::adjacent_difference(mdp.first_choice.begin() + 1, mdp.first_choice.end(), counts.begin());
    pieces.Add(&SolveResponse::mutable_action_counts, counts);
    pieces.Add(&SolveResponse::mutable_actions, numbered(mdp.actions));
  }
  pieces.Add(&SolveResponse::mutable_step_policies, numbered(std::move(plan.step_policies)));
  pieces.Add(&SolveResponse::mutable_state_distribution, plan.state_distribution);
  pieces.Add(&SolveResponse::add_state_names, mdp.state_names);
  pieces.Add(&SolveResponse::add_action_names, mdp.action_names);
  if (mdp.control_grid) AddGrid(*mdp.control_grid, mdp.state_count(), pieces);
  return pieces.Flush();
}

}  // namespace rlserve
