// The location and scale of a stream of numbers in unknown units.
#pragma once

#include <array>
#include <cstdint>

namespace rlserve {

class Archive;

// A running mean and standard deviation that a few wild values do not ruin, as one reading of 1e38
// would ruin the plain ones for good. Values far from all the others are set aside, and count only
// once they stop being rare.
class RobustMoments {
 public:
  // `value` must be finite. Beyond the range of a float, it counts as the end of that range.
  void Add(double value);

  int64_t count() const { return usual_.count + wild_.count; }
  // Both are 0 at first.
  double mean() const { return usual_.mean; }
  double deviation() const;

  void Serialize(Archive& archive);

 private:
  struct Moments {
    void Merge(const Moments& other);

    int64_t count = 0;
    double mean = 0;
    double squared_deviations = 0;
  };

  void Restart();

  Moments usual_;
  Moments wild_;
  // The first values, among which a wild one can be told only in hindsight.
  std::array<double, 16> first_ = {};
};

}  // namespace rlserve
