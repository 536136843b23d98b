// The centres of fields, or remembered observations.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <span>
#include <vector>

#include "agents/approximators/loops.h"

namespace rlserve {

class Symbol;

// Points, stored so that the distances to several are found at once.
class PointSet {
 public:
  // `numbers` is [points, dimensions].
  explicit PointSet(int dimensions, std::span<const double> numbers = {});

  int size() const { return size_; }
  // [size(), dimensions]
  std::vector<double> Numbers() const;
  void Add(std::span<const double> point);

  // Calls visit(index, its squared distance from `point`) for each point in turn.
  template <class Visit>
  [[gnu::always_inline]] void ForEachDistance(std::span<const double> point, Visit visit) const {
    std::array<double, kBlockPoints> distances;
    for (int first = 0; first < size_; first += kBlockPoints) {
      MeasureBlock(point, &numbers_[Place(first, 0)], distances);
      const int count = std::min(kBlockPoints, size_ - first);
      for (int i = 0; i < count; ++i) visit(first + i, distances[i]);
    }
  }
  // The same in an exported model: [rows, size()]. It rounds alike, so the same points tie.
  Symbol ExportDistances(Symbol points) const;

 private:
  size_t Place(size_t index, int dimension) const {
    return (index / kBlockPoints * dimensions_ + dimension) * kBlockPoints + index % kBlockPoints;
  }

  int dimensions_;
  int size_ = 0;
  std::vector<double> numbers_;  // [blocks, dimensions, kBlockPoints]
};

}  // namespace rlserve
