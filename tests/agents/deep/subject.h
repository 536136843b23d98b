// A deep Q-learner under test.
#pragma once

#include <cmath>

#include "agents/registry.h"
#include "tests/agents/learners.h"
#include "tests/agents/replay/rows.h"
#include "tests/status_matchers.h"

namespace rlserve {

inline const Spaces kSpaces = {Space::Discrete(6), Space::Discrete(3)};

inline absl::StatusOr<std::unique_ptr<Learner>> TryDqn(const std::string& json,
                                                       const Spaces& spaces,
                                                       const char* name = "dqn") {
  return MakeLearner(name, {spaces}, {R"({"discount": 0.5, "seed": 0})", json});
}

struct Dqn {
  explicit Dqn(const std::string& json = "{}", const Spaces& spaces = kSpaces,
               const char* name = "dqn")
      : spaces(spaces), learner(Must(TryDqn(json, spaces, name))) {}

  // Goes through the rows until about `steps` have been seen.
  void Learn(const std::vector<Row>& rows, int steps = 6000) {
    ASSERT_OK(learner->Learn(FromRows(spaces, rows, steps / rows.size())));
  }
  Batch Observations(double state, int rows = 1) const {
    return FromRows(spaces, {{.state = state}}, rows).observations;
  }
  std::vector<double> Values(double state) const {
    return learner->policy().Estimate({Observations(state), {}}).action_values;
  }
  double Statistic(const std::string& name) const { return StatisticOf(*learner, name); }

  Spaces spaces;
  std::unique_ptr<Learner> learner;
};

// Rows in which each action pays its value and ends the episode.
inline std::vector<Row> Paying(double state, const std::vector<double>& values,
                               std::vector<Row> rows = {}) {
  for (int action = 0; action < values.size(); ++action) {
    rows.push_back({state, static_cast<double>(action), values[action], state, true});
  }
  return rows;
}

inline std::vector<Row> InLane(int lane, std::vector<Row> rows) {
  for (Row& row : rows) row.lane = lane;
  return rows;
}

}  // namespace rlserve
