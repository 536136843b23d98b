// Experience as an off-policy learner stores and replays it.
#pragma once

#include <vector>

#include "core/batch.h"

namespace rlserve {

// Each row spans one or more steps, and its target is return + discount * value(next observation).
struct Experience {
  explicit Experience(const Spaces& spaces)
      : observations(spaces.observation),
        actions(spaces.action),
        next_observations(spaces.observation),
        next_masks{.width = static_cast<int>(spaces.action.mask_width())} {}

  int rows() const { return static_cast<int>(returns.size()); }
  void Resize(int rows);
  void Serialize(Archive& archive);

  // Calls visit(first byte, bytes per row) for each column of `self`, which may be const.
  template <class Self, class Visit>
  static void ForEachColumn(Self& self, Visit visit) {
    for (auto* batch : {&self.observations, &self.actions, &self.next_observations}) {
      for (int index = 0; const Space::Leaf& leaf : batch->space().leaves()) {
        visit(batch->storage(index++).data(), leaf.size * SizeOf(leaf.dtype));
      }
    }
    visit(self.returns.data(), sizeof(double));
    visit(self.discounts.data(), sizeof(double));
    if (self.next_masks.width > 0) visit(self.next_masks.legal.data(), self.next_masks.width);
  }

  Batch observations;
  Batch actions;
  Batch next_observations;
  // The discounted sum of the rewards.
  std::vector<double> returns;
  // The discount to the power of the number of steps, or 0 after termination.
  std::vector<double> discounts;
  // Always filled.
  Masks next_masks;
};

}  // namespace rlserve
