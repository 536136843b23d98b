// Numbers for the states or the actions that a file names.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/string_view.h"

namespace rlserve {

class Labels {
 public:
  struct Order {
    int count = 0;
    std::vector<std::string> names;  // Empty if they are 0, 1, 2 and so on.
    std::vector<int32_t> positions;  // For each number that Add gave.
  };

  // Numbers the labels as they come.
  int32_t Add(absl::string_view label);

  // Makes a later Add of it quicker, if other work comes between.
  void Expect(absl::string_view label) const {
    if (by_value_.size() < numbers_.size()) numbers_.prefetch(label);
  }

  // Labels that are numbers come first, in numeric order. Names follow in the order in which
  // `uses` first has them, and those that it lacks come last. If every label is a whole number,
  // 3.0 and 3e0 are 3.
  Order Sort(const std::vector<int32_t>& uses) &&;

 private:
  absl::flat_hash_map<std::string, int32_t> numbers_;
  // A shortcut for labels that are small whole numbers, since a large map misses the processor's
  // cache on every row. -1 where it has no entry.
  std::vector<int32_t> by_value_;
};

}  // namespace rlserve
