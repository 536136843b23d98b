// Numbers for the elements of a finite space.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "core/batch.h"

namespace rlserve {

// Numbers the elements of a space of integers from 0, the last part varying fastest. It lets a
// learner treat Discrete(3, start=-1), a MultiDiscrete or a Dict of them as a plain index.
class Enumeration {
 public:
  // The most actions that a learner with one output per action takes.
  static constexpr int64_t kMaxActions = 1 << 16;

  // INVALID_ARGUMENT if the space has real numbers, and RESOURCE_EXHAUSTED if it has more than
  // `limit` elements. `what` is "actions" or "observations".
  static absl::StatusOr<Enumeration> Of(const Space& space, int64_t limit, absl::string_view what);

  int64_t count() const { return count_; }

  int64_t Index(const Batch& batch, int row) const {
    return plain_ ? batch.leaf<int64_t>()[row] - first_ : CompoundIndex(batch, row);
  }
  void Write(int64_t index, Batch& batch, int row) const {
    if (!plain_) return WriteCompound(index, batch, row);
    batch.leaf<int64_t>()[row] = index + first_;
  }

  // A flag per index for one row of masks; empty if everything is legal. It may point to `scratch`.
  std::span<const uint8_t> Legal(const Masks& masks, int row, Flags& scratch) const {
    return plain_ || masks.empty() ? masks.row(row) : CompoundLegal(masks.row(row), scratch);
  }

 private:
  Enumeration(const Space& space, int64_t count);

  int64_t CompoundIndex(const Batch& batch, int row) const;
  void WriteCompound(int64_t index, Batch& batch, int row) const;
  std::span<const uint8_t> CompoundLegal(std::span<const uint8_t> mask, Flags& scratch) const;
  int64_t Choices(int number) const;

  Space space_;
  int64_t count_;
  bool plain_;  // The space is a single Discrete.
  int64_t first_;
};

}  // namespace rlserve
