// Observations as points of the unit cube, over which features are laid.
#pragma once

#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "agents/approximators/approximator.h"
#include "agents/nn/robust_moments.h"

namespace rlserve {

// Splits an observation into a category and coordinates in [0, 1).
//
// Small discrete parts beside a Box make up the category, since nothing says that their neighbours
// are alike. Every other number is a coordinate. It is scaled by its bounds while the data fill a
// fair share of them, and otherwise squashed around the data's mean. Refitting moves features under
// their weights, so it is considered only when the count of observations doubles.
class UnitScale {
 public:
  static absl::StatusOr<UnitScale> Make(const Space& space, const ApproximatorOptions& options);

  int dimensions() const { return static_cast<int>(axes_.size()); }
  int categories() const { return categories_; }
  // How often the scale has changed.
  int64_t refits() const { return refits_; }

  // Adds a row to the statistics. `scratch` is overwritten.
  void Observe(const Batch& observations, int row, std::vector<double>& scratch);

  // Sets `point` to the coordinates, and returns the category.
  int Place(const Batch& observations, int row, std::vector<double>& point) const;
  // The same in an exported model: [rows, dimensions()] of doubles, and [rows, 1] of int64.
  Symbol ExportPoints(const SymbolBatch& observations) const;
  Symbol ExportCategories(const SymbolBatch& observations) const;

  void Serialize(Archive& archive);

 private:
  struct Axis {
    double Place(double value) const;
    // Returns whether anything changed.
    bool Refit(int64_t observed);
    void Serialize(Archive& archive);

    int number = 0;
    double low = 0;
    double high = 0;
    bool adapts = false;
    bool fitted = false;  // To the data, by `center` and `spread`.
    double center = 0;
    double spread = 1;
    RobustMoments moments;
  };
  struct Label {
    int number;
    double first;
    int count;
  };

  UnitScale() = default;

  std::vector<Axis> axes_;
  std::vector<Label> labels_;
  int categories_ = 1;
  int64_t observed_ = 0;
  int64_t refits_ = 0;
};

}  // namespace rlserve
