#include "agents/approximators/point_set.h"

#include "agents/export/symbol.h"

namespace rlserve {

PointSet::PointSet(int dimensions, std::span<const double> numbers) : dimensions_(dimensions) {
  for (; !numbers.empty(); numbers = numbers.subspan(dimensions)) Add(numbers.first(dimensions));
}

std::vector<double> PointSet::Numbers() const {
  std::vector<double> numbers;
  for (int index = 0; index < size_; ++index) {
    for (int i = 0; i < dimensions_; ++i) numbers.push_back(numbers_[Place(index, i)]);
  }
  return numbers;
}

void PointSet::Add(std::span<const double> point) {
  if (size_ % kBlockPoints == 0) numbers_.resize(Place(size_ + kBlockPoints, 0));
  for (int i = 0; i < dimensions_; ++i) numbers_[Place(size_, i)] = point[i];
  ++size_;
}

Symbol PointSet::ExportDistances(Symbol points) const {
  const auto square = [&](int dimension) {
    std::vector<double> places(size_);
    for (int index = 0; index < size_; ++index) places[index] = numbers_[Place(index, dimension)];
    const Symbol difference = points.Columns(dimension, 1) - places;
    return difference * difference;
  };
  Symbol sum = square(0);
  for (int dimension = 1; dimension < dimensions_; ++dimension) sum = sum + square(dimension);
  return sum;
}

}  // namespace rlserve
