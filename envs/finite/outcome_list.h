// An MDP as users give it: outcomes in any order, which may not make sense.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "envs/finite/mdp.h"

namespace rlserve {
namespace v1 {
class MdpOptions;
}

struct OutcomeList {
  int state_count = 0;
  int action_count = 0;
  // Empty if they go by their numbers.
  std::vector<std::string> state_names;
  std::vector<std::string> action_names;

  // Per outcome. States and actions are within their counts, and numbers are finite.
  std::vector<int32_t> states;
  std::vector<int32_t> actions;
  std::vector<int32_t> next_states;
  std::vector<double> probabilities;
  std::vector<double> rewards;
  Flags terminated;

  // Per outcome, if they come from a file: the line, and the probability's decimal places.
  std::vector<int32_t> lines;
  std::vector<uint8_t> decimals;
};

// Checks and sorts the outcomes, in linear time. An error names the outcome, or its line.
absl::StatusOr<Mdp> Tabulate(OutcomeList list, const v1::MdpOptions& options);

}  // namespace rlserve
