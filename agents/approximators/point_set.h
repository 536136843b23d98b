// The centres of fields, or remembered observations.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <span>
#include <vector>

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
  void ForEachDistance(std::span<const double> point, Visit visit) const {
    for (int first = 0; first < size_; first += kBlock) {
      const std::array<double, kBlock> distances = DistancesToBlock(point, first);
      const int count = std::min(kBlock, size_ - first);
      for (int i = 0; i < count; ++i) visit(first + i, distances[i]);
    }
  }
  // The same in an exported model: [rows, size()]. It rounds alike, so the same points tie.
  Symbol ExportDistances(Symbol points) const;

 private:
  static constexpr int kBlock = 16;

  size_t Place(size_t index, int dimension) const {
    return (index / kBlock * dimensions_ + dimension) * kBlock + index % kBlock;
  }
  std::array<double, kBlock> DistancesToBlock(std::span<const double> point, int first) const;

  int dimensions_;
  int size_ = 0;
  std::vector<double> numbers_;  // [blocks, dimensions, kBlock]
};

}  // namespace rlserve
