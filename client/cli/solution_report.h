// A planner's answer, in the user's own labels.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "client/cli/json.h"
#include "client/cpp/planning.h"

namespace rlserve::cli {

// "value-iteration" for SOLVE_METHOD_VALUE_ITERATION.
std::string MethodName(v1::SolveMethod method);

// It views the solution.
class SolutionReport {
 public:
  // `agent` is the name under which it was stored, or empty.
  SolutionReport(const Solution& solution, bool with_action_values, std::string agent);

  Json ToJson() const;
  // A row for each state, and then a summary.
  std::string ToText() const;

 private:
  // How states, or actions, are known: by their names if they have any, or else by numbers.
  class Labels {
   public:
    Labels(std::span<const std::string> names, int64_t first);

    std::string Text(int index) const;
    // A number, unless some name is not one. Null for the action of a terminal state.
    Json ToJson(int index) const;

   private:
    std::span<const std::string> names_;
    int64_t first_;
    bool numeric_;
  };

  int ActionOf(size_t choice) const;
  std::span<const double> Coordinates(int state) const;
  Json PolicyJson(std::span<const int32_t> policy) const;
  std::vector<std::string> Heading() const;
  std::vector<std::string> Row(int state) const;
  std::string Summary() const;

  const Solution& solution_;
  const v1::SolveSummary& summary_;
  bool with_action_values_;
  std::string agent_;
  Labels states_;
  Labels actions_;
  std::vector<size_t> first_choice_ = {0};
};

}  // namespace rlserve::cli
