// What a policy remembers of the episodes that it is playing.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/policy.h"

namespace rlserve {

// Each lane's memory between two decisions. Whatever plays episodes with a policy goes through one:
//
//   LaneMemory memory(policy.memory_size());
//   policy.Act(memory.Recall({observations, masks, greedy, starts}), random, decisions);
//   memory.Keep(decisions);
//
// With a size of 0 it does nothing and saves nothing. Not thread-safe.
class LaneMemory {
 public:
  explicit LaneMemory(int size) : size_(size) {}

  int size() const { return size_; }

  // `query` with its rows' memory, valid until the next Recall. That of a row in `query.starts` is
  // blank. `lanes` has the lane of each row; without it, row i is lane i. No lane's memory changes.
  Query Recall(const Query& query, std::span<const int32_t> lanes = {});
  // Takes the memory from the answer to such a query.
  void Keep(const Decisions& decisions, std::span<const int32_t> lanes = {});

  // Valid until a higher lane is first used. A lane begins blank, which is all zeros.
  std::span<float> Of(int lane);
  void Forget(int lane);

  void Serialize(Archive& archive);

 private:
  int size_;
  std::vector<float> lanes_;
  std::vector<float> recalled_;
};

}  // namespace rlserve
