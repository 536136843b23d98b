// Solving an MDP or a control problem on a server.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "client/cpp/client.h"
#include "rlserve/v1/planning_service.pb.h"

namespace rlserve {

// The pieces of an answer, joined. SolveResponse describes the fields.
struct Solution {
  v1::SolveSummary summary;
  std::vector<double> values;
  std::vector<int32_t> policy;
  std::vector<double> action_values;
  std::vector<int32_t> action_counts;
  std::vector<int32_t> actions;
  std::vector<int32_t> step_policies;
  std::vector<double> state_distribution;
  std::vector<std::string> state_names;
  std::vector<std::string> action_names;
  std::vector<double> coordinates;
  std::vector<double> controls;
};

// `later_blocks` follow the request's own `matrices`.
absl::StatusOr<Solution> Solve(const Client& client, v1::SolveRequest request,
                               std::span<const v1::Matrices> later_blocks = {});

}  // namespace rlserve
