// Prioritised replay (Schaul et al., 2016).
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/random.h"

namespace rlserve {

// How likely each record of a replay memory is to be drawn: in proportion to its priority raised to
// `exponent`. It knows the records only by their numbers, and takes memory as they arrive.
class Priorities {
 public:
  Priorities(int32_t capacity, double exponent);

  // The memory now holds the records [begin, end), at most `capacity` of them. Neither end moves
  // back. New records get the highest priority of those that were held, or 1.
  void Follow(int64_t begin, int64_t end);

  // `number` is held, and `priority` is above 0.
  void Set(int64_t number, double priority);

  int64_t end() const { return end_; }
  // The sum of the raised priorities.
  double total() const { return root().sum; }

  // Draws a record for each element of `numbers`, one from each equal share of the total. `weights`
  // gets their chances raised to minus `correction`, scaled so that the largest is 1. Needs a
  // record.
  void Draw(Random& random, double correction, std::span<int64_t> numbers,
            std::span<float> weights) const;

  void Serialize(Archive& archive);

 private:
  static constexpr size_t kFanout = 8;

  struct Node {
    double sum = 0;
    double max = 0;
  };

  const Node& root() const { return levels_.back().front(); }
  void Store(size_t slot, float raised);
  // The slot in whose stretch of the total `point` lies. Never an empty one.
  size_t Find(double point) const;

  int64_t capacity_;
  double exponent_;
  int64_t begin_ = 0;
  int64_t end_ = 0;
  // From the slots up to the root, each a whole number of families. A parent is always computed
  // afresh from its children, so rounding errors do not add up.
  std::vector<std::vector<Node>> levels_;
};

}  // namespace rlserve
