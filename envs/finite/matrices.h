// An MDP that a client sends as transition matrices, a block of rows at a time.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "envs/finite/mdp_builder.h"

namespace rlserve {
namespace v1 {
class Matrices;
}

// Checks each block and adds it to the table at once, so that a large problem is never held twice.
// After an error it must be discarded.
class MatricesReader {
 public:
  explicit MatricesReader(Allowance allowance = {}) : allowance_(allowance) {}

  absl::Status Add(const v1::Matrices& block);
  absl::StatusOr<Mdp> Finish() &&;

 private:
  // One action's part of a block.
  struct Rows {
    std::vector<int32_t> lengths;
    std::vector<int32_t> next_states;
    std::vector<double> probabilities;
    std::vector<double> rewards;
    Flags terminated;
    int used = 0;
  };

  absl::Status Begin(const v1::Matrices& block);
  absl::Status Admit(int64_t entries);
  // Returns the number of rows.
  absl::StatusOr<int> Read(const v1::Matrices& block);
  absl::Status AddState(int row);
  // Returns whether the action is available.
  absl::StatusOr<bool> AddChoice(int action, int length, double reward);

  const Allowance allowance_;
  int64_t admitted_ = 0;
  std::optional<MdpBuilder> builder_;
  int state_count_ = 0;
  int next_state_ = 0;
  int64_t entries_ = 0;
  bool any_live_ = false;

  // The current block. Its memory serves the next.
  std::vector<Rows> actions_;
  std::vector<double> state_rewards_;
  std::vector<double> action_rewards_;
  std::vector<double> start_;
};

}  // namespace rlserve
