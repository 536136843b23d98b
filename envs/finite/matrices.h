// An MDP that a client sends as transition matrices, a block of rows at a time.
#pragma once

#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "core/allowance.h"
#include "envs/finite/mdp.h"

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
  void ResizeOutcomes(size_t count);
  absl::Status AddState(int row);
  // Copies the next `length` entries of an action, and returns the sum of their probabilities:
  // infinity if an entry is out of range.
  double AddOutcomes(Rows& rows, int length, double reward);
  // Why the last `length` entries that were copied of an action are not a distribution.
  absl::Status Refuse(int action, int length) const;

  const Allowance allowance_;
  int64_t admitted_ = 0;
  Mdp mdp_;
  int outcomes_ = 0;  // Those of `mdp_` that are filled.
  int state_count_ = 0;
  int next_state_ = 0;
  int64_t entries_ = 0;

  // The current block. Its memory serves the next.
  std::vector<Rows> actions_;
  std::vector<double> state_rewards_;
  std::vector<double> action_rewards_;
  std::vector<double> start_;
};

}  // namespace rlserve
