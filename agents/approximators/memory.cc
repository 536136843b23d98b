// Nearest-neighbour and kernel estimates (Sutton and Barto, sections 9.9 and 9.10).
//
// Keeping every example would take memory and search time without end. So an observation is kept
// only if it is far from all the others, and a later example moves the values of its neighbours.
#include <algorithm>
#include <cmath>

#include "agents/approximators/features.h"
#include "agents/approximators/linear.h"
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
        stride_(scale_.dimensions() + 1) {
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
      points_.insert(points_.end(), input.numbers.begin(), input.numbers.end());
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
    const Symbol distances = SquaredDistances(points, points_, stride_);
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
    archive(scale_, points_);
    archive.Require(points_.size() % stride_ == 0 && size() <= capacity_, "a memory's size");
    if (archive.ok()) weights_.resize(static_cast<size_t>(size()) * outputs_);
    Linear::Serialize(archive);
  }

 private:
  int size() const { return static_cast<int>(points_.size() / stride_); }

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
    for (int index = 0; index < found.size(); ++index) {
      found[index] = {index, SquaredDistance(input.numbers, &points_[index * stride_])};
      nearest = std::min(nearest, found[index].value);
    }
    std::erase_if(found, [&](const Input::Feature& it) { return it.value > nearest + reach(); });
    if (kind() == Kind::kNearest && found.size() > neighbors_) {
      std::ranges::partial_sort(
          found, found.begin() + neighbors_, {},
          [](const Input::Feature& it) { return std::pair(it.value, it.index); });
      found.resize(neighbors_);
    }
    double total = 0;
    for (auto& [index, value] : found) {
      value = kind() == Kind::kNearest ? 1 : std::exp((nearest - value) / (2 * squared_width_));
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
  std::vector<double> points_;  // [size, stride]: the coordinates, then the category.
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
