// Nearest-neighbour and kernel estimates (Sutton and Barto, sections 9.9 and 9.10).
//
// Keeping every example would take memory and search time without end. So an observation is kept
// only if it is far from all the others, and a later example moves the values of its neighbours.
#include <algorithm>
#include <cmath>

#include "agents/approximators/linear.h"
#include "agents/approximators/point_set.h"
#include "agents/approximators/unit_scale.h"
#include "agents/export/policy_graph.h"
#include "core/archive.h"
#include "core/status.h"

namespace rlserve {
namespace {

constexpr int kDefaultCapacity = 2048;
constexpr int kDefaultNeighbors = 3;
constexpr double kBetweenCategories = 1e4;

class Memory final : public Linear {
 public:
  Memory(const ApproximatorOptions& options, const Outputs& outputs, UnitScale scale, int capacity)
      : Linear(options, outputs, 0),
        scale_(std::move(scale)),
        capacity_(capacity),
        neighbors_(options.neighbors > 0 ? options.neighbors : kDefaultNeighbors),
        stride_(scale_.dimensions() + 1),
        points_(stride_) {
    const double filling_width = std::pow(capacity, -1.0 / scale_.dimensions());
    const double width = options.width > 0 ? options.width : std::max(filling_width, 0.025);
    squared_width_ = std::max(width * width, 1e-300);
  }

  void Encode(const Batch& observations, int row, Input& input) const override {
    Search(observations, row, input);
  }

  void Visit(const Batch& observations, int row, Input& input) override {
    scale_.Observe(observations, row, input.numbers);
    if (Search(observations, row, input) >= squared_width_ && size() < capacity_) {
      for (const double value : Predict(input)) weights_.push_back(value - initial_);
      points_.Add(input.numbers);
      Search(observations, row, input);
    }
    Measure(input);
  }

  Symbol Export(const SymbolBatch& observations) const override {
    PolicyGraph& graph = observations.graph();
    if (size() == 0) return observations.Zeros(outputs_, DType::kFloat64) + initial_;
    const Symbol categories = scale_.ExportCategories(observations).Cast(DType::kFloat64);
    const Symbol points =
        Join({scale_.ExportPoints(observations), categories * kBetweenCategories});
    const Symbol distances = points_.ExportDistances(points);
    const Symbol nearest = distances.Reduce("ReduceMin");
    if (kind() == Kind::kNearest) {
      const auto [least, neighbors] = graph.Least(distances, std::min(neighbors_, size()));
      const Symbol shares = (least <= nearest + reach()).Cast(DType::kFloat64);
      return ExportSparse(neighbors, shares / shares.Reduce("ReduceSum"));
    }
    const Symbol bumps = ((nearest - distances) / (2 * squared_width_)).Apply("Exp");
    const Symbol shares = Where(distances <= nearest + reach(), bumps, 0);
    return ExportDense(shares / shares.Reduce("ReduceSum"));
  }

  std::unique_ptr<Approximator> Clone() const override { return std::make_unique<Memory>(*this); }

  void Serialize(Archive& archive) override {
    std::vector<double> numbers = points_.Numbers();
    archive(scale_, numbers);
    archive.Require(numbers.size() % stride_ == 0 && numbers.size() / stride_ <= capacity_,
                    "a memory's size");
    if (archive.reading() && archive.ok()) {
      points_ = PointSet(stride_, numbers);
      weights_.resize(static_cast<size_t>(size()) * outputs_);
    }
    Linear::Serialize(archive);
  }

 private:
  int size() const { return points_.size(); }

  // How much farther than the nearest a neighbour may be, in squared distance. A kernel's weight is
  // negligible four deviations out.
  double reach() const {
    return kind() == Kind::kKernel ? 16 * squared_width_ : kBetweenCategories;
  }

  // Sets the features to each neighbour's share. Returns the squared distance to the nearest.
  double Search(const Batch& observations, int row, Input& input) const {
    const int category = scale_.Place(observations, row, input.numbers);
    input.numbers.push_back(category * kBetweenCategories);

    std::vector<Input::Feature>& found = input.features;
    found.resize(size());
    double nearest = HUGE_VAL;
    points_.ForEachDistance(input.numbers, [&](int index, double distance) {
      found[index] = {index, distance};
      nearest = std::min(nearest, distance);
    });
    // Which are in reach is hard to predict, so they are gathered without a branch.
    const double farthest = nearest + reach();
    size_t kept = 0;
    for (const Input::Feature neighbor : found) {
      found[kept] = neighbor;
      kept += neighbor.value <= farthest;
    }
    found.resize(kept);
    if (kind() == Kind::kNearest && found.size() > neighbors_) {
      std::ranges::partial_sort(
          found, found.begin() + neighbors_, {},
          [](const Input::Feature& it) { return std::pair(it.value, it.index); });
      found.resize(neighbors_);
    }
    if (kind() == Kind::kKernel) MakeBumps(nearest, squared_width_, found);
    double total = 0;
    for (auto& [index, value] : found) {
      if (kind() == Kind::kNearest) value = 1;
      total += value;
    }
    for (Input::Feature& feature : found) feature.value /= total;
    return nearest;
  }

  UnitScale scale_;
  int capacity_;
  int neighbors_;
  int stride_;
  double squared_width_;
  PointSet points_;  // The coordinates, then the category.
};

}  // namespace

absl::StatusOr<std::unique_ptr<Approximator>> MakeMemory(const ApproximatorOptions& options,
                                                         const Space& observations,
                                                         const Outputs& outputs) {
  ASSIGN_OR_RETURN(UnitScale scale, UnitScale::Make(observations, options));
  const int capacity = options.centers > 0 ? options.centers : kDefaultCapacity;
  RETURN_IF_ERROR(CheckWeightCount(capacity, outputs, options.allowance));
  return std::make_unique<Memory>(options, outputs, std::move(scale), capacity);
}

}  // namespace rlserve
