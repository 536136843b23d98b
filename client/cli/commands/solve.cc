#include <algorithm>
#include <iostream>

#include "absl/strings/str_replace.h"
#include "client/cli/command.h"
#include "client/cli/completion.h"
#include "client/cli/env_flags.h"
#include "client/cli/json_file.h"
#include "client/cli/session.h"
#include "client/cli/solution_report.h"
#include "client/cli/text.h"
#include "client/cpp/planning.h"
#include "core/suggest.h"

namespace rlserve::cli {
namespace {

using google::protobuf::Value;

// From SOLVE_METHOD_AUTO on.
std::vector<std::string> MethodNames() {
  std::vector<std::string> names;
  for (int number = v1::SOLVE_METHOD_AUTO; number <= v1::SolveMethod_MAX; ++number) {
    names.push_back(MethodName(static_cast<v1::SolveMethod>(number)));
  }
  return names;
}

absl::StatusOr<v1::SolveMethod> FindMethod(const std::string& name) {
  const std::vector<std::string> known = MethodNames();
  const auto found = std::ranges::find(known, absl::StrReplaceAll(name, {{"_", "-"}}));
  if (found != known.end()) {
    return static_cast<v1::SolveMethod>(v1::SOLVE_METHOD_AUTO + (found - known.begin()));
  }
  if (name == "vi") return v1::SOLVE_METHOD_VALUE_ITERATION;
  if (name == "pi") return v1::SOLVE_METHOD_POLICY_ITERATION;
  if (name == "mpi") return v1::SOLVE_METHOD_MODIFIED_POLICY_ITERATION;
  return Invalid("there is no method ", Quote(name), Suggest(name, known));
}

absl::Status AddPolicyEntry(const Value& entry, v1::GivenPolicy& policy) {
  if (entry.has_list_value()) {
    for (const Value& probability : entry.list_value().values()) {
      if (!probability.has_number_value()) return Invalid("a probability must be a number");
      policy.mutable_probabilities()->add_values(probability.number_value());
    }
  } else {
    policy.add_action_names(entry.has_number_value() ? Exact(entry.number_value())
                                                     : entry.string_value());
  }
  return absl::OkStatus();
}

absl::Status ReadPolicy(const std::string& source, v1::GivenPolicy& policy) {
  if (source == "uniform") {
    policy.set_uniform(true);
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(const google::protobuf::Struct file, ReadJsonFile(source));
  const auto entries = file.fields().find("policy");
  if (entries == file.fields().end() || !entries->second.has_list_value()) {
    return Invalid(source, " must have \"policy\", a list with an entry for each state");
  }
  for (int state = 0; const Value& entry : entries->second.list_value().values()) {
    if (const absl::Status status = AddPolicyEntry(entry, policy); !status.ok()) {
      return Annotate(status, absl::StrCat(source, ": policy[", state, "]"));
    }
    ++state;
  }
  return absl::OkStatus();
}

class SolveCommand : public Command {
 public:
  Usage Describe() override {
    return {
        .name = "solve",
        .summary = "Find the exact values and the best policy of a finite environment",
        .parameters =
            {env_.Name("ENV", Parameter::kRequired),
             {"--discount G", "From 0 to 1; 0.99 by default. A control problem has its own rate",
              Real(discount_)},
             {"--method M",
              "auto (the default), value-iteration, policy-iteration or modified-policy-iteration; "
              "with --policy, auto, iterative or direct",
              Text(method_), Parameter::kOptional, OfferWords(MethodNames())},
             env_.Options(),
             {"--horizon N", "Count only the first N steps", Whole(horizon_, 1, INT32_MAX)},
             {"--policy FILE.json",
              "Evaluate this policy, or `uniform`, instead of finding the best", Text(policy_)},
             {"--tolerance T", "The error bound to reach; 1e-9 by default", Positive(tolerance_)},
             {"--max-iterations N", "Answer after this many iterations, converged or not",
              Whole(max_iterations_, 1, INT32_MAX)},
             {"--action-values", "Also print the value of every action", Switch(action_values_)},
             {"--distribution", "Also print the share of discounted time spent in each state",
              Switch(distribution_)},
             {"--name NAME", "Also store the answer as a new agent", Text(name_)}},
        .notes =
            "An environment's time limit plays no part: give it as --horizon. A policy file "
            "has \"policy\", with an action or a list of probabilities for each state, so the "
            "output of --json is one.",
        .examples = {"solve Taxi-v4 --name taxi", "solve machine.csv --discount 0.9",
                     "solve FrozenLake-v1 --discount 1 --horizon 100",
                     "solve TwoExits-v0 --env-set right_reward=5 --json"}};
  }

  absl::Status Run(Session& session) override {
    v1::SolveRequest request;
    ASSIGN_OR_RETURN(const v1::SolveMethod method, FindMethod(method_));
    request.set_method(method);
    if (discount_) request.set_discount(*discount_);
    if (tolerance_) request.set_tolerance(*tolerance_);
    request.set_horizon(static_cast<int>(horizon_.value_or(0)));
    request.set_max_iterations(static_cast<int>(max_iterations_.value_or(0)));
    request.set_state_distribution(distribution_);
    request.set_agent(name_);
    if (!policy_.empty()) RETURN_IF_ERROR(ReadPolicy(policy_, *request.mutable_policy()));
    ASSIGN_OR_RETURN(*request.mutable_env(), env_.Read());

    ASSIGN_OR_RETURN(const Client client, session.Connect());
    ASSIGN_OR_RETURN(const Solution solution, Solve(client, std::move(request)));
    const SolutionReport report(solution, action_values_, name_);
    std::cout << (session.json() ? report.ToJson().text() + "\n" : report.ToText());
    if (!solution.summary.converged()) {
      std::cerr << "warning: the values are not proven to be within the tolerance\n";
    }
    return absl::OkStatus();
  }

 private:
  EnvFlags env_;
  std::optional<double> discount_;
  std::string method_ = "auto";
  std::optional<int64_t> horizon_;
  std::string policy_;
  std::optional<double> tolerance_;
  std::optional<int64_t> max_iterations_;
  bool action_values_ = false;
  bool distribution_ = false;
  std::string name_;
};

}  // namespace

void AddSolve(Commands& commands) { commands.push_back(std::make_unique<SolveCommand>()); }

}  // namespace rlserve::cli
