#include "client/cli/solution_report.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "client/cli/text.h"
#include "core/suggest.h"

namespace rlserve::cli {
namespace {

// Whether `name` is a number as JSON would write it, which "007" is not.
bool IsNumber(const std::string& name) {
  double number = 0;
  return absl::SimpleAtod(name, &number) && std::isfinite(number) && Exact(number) == name;
}

// A value with the digits that a bound leaves meaningful, up to eight.
std::string Shown(double value, double error_bound = 0) {
  const bool is_noise = std::abs(value) <= error_bound && error_bound < 1e-6;
  return absl::StrFormat("%.8g", is_noise ? 0 : value);
}

}  // namespace

std::string MethodName(v1::SolveMethod method) {
  return absl::AsciiStrToLower(
      absl::StrReplaceAll(v1::SolveMethod_Name(method), {{"SOLVE_METHOD_", ""}, {"_", "-"}}));
}

SolutionReport::Labels::Labels(std::span<const std::string> names, int64_t first)
    : names_(names), first_(first), numeric_(std::ranges::all_of(names, IsNumber)) {}

std::string SolutionReport::Labels::Text(int index) const {
  if (index < 0) return "-";
  if (names_.empty()) return absl::StrCat(first_ + index);
  const std::string& name = names_[index];
  return std::ranges::any_of(name, absl::ascii_iscntrl) ? Quote(name) : name;
}

Json SolutionReport::Labels::ToJson(int index) const {
  if (index < 0) return {};
  if (names_.empty()) return first_ + index;
  double number = 0;
  return numeric_ && absl::SimpleAtod(names_[index], &number) ? Json(number) : Json(names_[index]);
}

SolutionReport::SolutionReport(const Solution& solution, bool with_action_values, std::string agent)
    : solution_(solution),
      summary_(solution.summary),
      with_action_values_(with_action_values),
      agent_(std::move(agent)),
      states_(solution.state_names, summary_.first_state()),
      actions_(solution.action_names, summary_.first_action()) {
  const bool all = solution.action_counts.empty();
  for (int state = 0; state < summary_.state_count(); ++state) {
    first_choice_.push_back(first_choice_.back() +
                            (all ? summary_.action_count() : solution.action_counts[state]));
  }
}

int SolutionReport::ActionOf(size_t choice) const {
  if (solution_.actions.empty()) return static_cast<int>(choice % summary_.action_count());
  return solution_.actions[choice] - summary_.first_action();
}

std::span<const double> SolutionReport::Coordinates(int state) const {
  const size_t axes = summary_.grid_points_size();
  return std::span(solution_.coordinates).subspan(state * axes, axes);
}

Json SolutionReport::PolicyJson(std::span<const int32_t> policy) const {
  Json labels = Json::Array();
  for (const int action : policy) labels.Append(actions_.ToJson(action - summary_.first_action()));
  return labels;
}

Json SolutionReport::ToJson() const {
  const int count = summary_.state_count();
  const auto array = [](size_t size, auto element) {
    Json elements = Json::Array();
    for (int i = 0; i < size; ++i) elements.Append(element(i));
    return elements;
  };
  Json json = Json::Object(
      {{"discount", summary_.discount()},
       {"horizon", summary_.horizon() > 0 ? Json(summary_.horizon()) : Json()},
       {"method", MethodName(summary_.method())},
       {"iterations", summary_.iterations()},
       {"seconds", summary_.seconds()},
       {"error_bound", summary_.has_error_bound() ? Json(summary_.error_bound()) : Json()},
       {"converged", summary_.converged()},
       {"start_value", summary_.start_value()},
       {"states", array(count, [&](int state) { return states_.ToJson(state); })},
       {"values", Json::Array(solution_.values)},
       {"policy", PolicyJson(solution_.policy)}});
  if (!agent_.empty()) json.Add("agent", agent_);
  if (with_action_values_) {
    json.Add("action_values", array(count, [&](int state) {
               Json row = Json::Object();
               for (size_t i = first_choice_[state]; i < first_choice_[state + 1]; ++i) {
                 row.Add(actions_.Text(ActionOf(i)), solution_.action_values[i]);
               }
               return row;
             }));
  }
  if (!solution_.step_policies.empty()) {
    json.Add("step_policies", array(summary_.horizon(), [&](size_t step) {
               return PolicyJson(std::span(solution_.step_policies).subspan(step * count, count));
             }));
  }
  if (!solution_.state_distribution.empty()) {
    json.Add("state_distribution", Json::Array(solution_.state_distribution));
  }
  if (!solution_.coordinates.empty()) {
    json.Add("coordinates", array(count, [&](int s) { return Json::Array(Coordinates(s)); }));
    json.Add("controls", Json::Array(solution_.controls));
  }
  return json;
}

std::vector<std::string> SolutionReport::Heading() const {
  std::vector<std::string> cells = {"STATE"};
  if (!solution_.coordinates.empty()) cells.emplace_back("AT");
  cells.insert(cells.end(), {"VALUE", "ACTION"});
  if (!solution_.controls.empty()) cells.emplace_back("CONTROL");
  if (!solution_.state_distribution.empty()) cells.emplace_back("SHARE");
  if (with_action_values_) cells.emplace_back("ACTION VALUES");
  return cells;
}

std::vector<std::string> SolutionReport::Row(int state) const {
  const int action = solution_.policy[state] - summary_.first_action();
  std::vector<std::string> cells = {states_.Text(state)};
  if (!solution_.coordinates.empty()) cells.push_back(absl::StrJoin(Coordinates(state), ", "));
  cells.push_back(Shown(solution_.values[state], summary_.error_bound()));
  cells.push_back(actions_.Text(action));
  if (!solution_.controls.empty()) cells.push_back(Shown(solution_.controls[action]));
  if (!solution_.state_distribution.empty()) {
    cells.push_back(Rounded(solution_.state_distribution[state]));
  }
  if (with_action_values_) {
    std::vector<std::string> pairs;
    for (size_t i = first_choice_[state]; i < first_choice_[state + 1]; ++i) {
      pairs.push_back(absl::StrCat(actions_.Text(ActionOf(i)), ": ",
                                   Shown(solution_.action_values[i], summary_.error_bound())));
    }
    cells.push_back(absl::StrJoin(pairs, ", "));
  }
  return cells;
}

std::string SolutionReport::Summary() const {
  const bool is_control = !solution_.coordinates.empty();
  Table table;
  table.Add(
      {"Discount", Exact(summary_.discount()) +
                       (is_control ? " per step, since the problem's own rate is built in" : "")});
  if (summary_.horizon() > 0) {
    table.Add({"Horizon", Counted(summary_.horizon(), "step") + ", of which this is the first"});
  } else {
    table.Add({"Method", absl::StrCat(MethodName(summary_.method()), ", ",
                                      Counted(summary_.iterations(), "iteration"))});
  }
  table.Add({"Start value", Shown(summary_.start_value(), summary_.error_bound())});
  table.Add(
      {"Error bound", !summary_.has_error_bound()
                          ? "none could be proven"
                          : absl::StrFormat("%.2g%s", summary_.error_bound(),
                                            is_control ? ", plus the error of the grid" : "")});
  if (!agent_.empty()) table.Add({"Agent", agent_});
  return table.ToString();
}

std::string SolutionReport::ToText() const {
  Table table;
  table.Add(Heading());
  for (int state = 0; state < summary_.state_count(); ++state) table.Add(Row(state));
  return absl::StrCat(table.ToString(), "\n", Summary());
}

}  // namespace rlserve::cli
