// Fixed features of a point in the unit cube (Sutton and Barto, section 9.5).
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "agents/approximators/approximator.h"

namespace rlserve {

class FeatureMap {
 public:
  virtual ~FeatureMap() = default;

  virtual int count() const = 0;
  // Overwrites `features` with those that are not zero, each index at most once.
  virtual void Compute(std::span<const double> point,
                       std::vector<Input::Feature>& features) const = 0;
  // The same in an exported model: [rows, count()] of doubles or, if every feature is 0 or 1, a
  // row of the indices of the ones.
  virtual Symbol Export(Symbol points) const = 0;
};

// `options.kind` is polynomial, Fourier, coarse, tiles or radial. Tiles are hashed, if need be, to
// about `budget` features.
std::shared_ptr<const FeatureMap> MakeFeatureMap(const ApproximatorOptions& options, int dimensions,
                                                 int budget);

// A hash that is the same in every process, unlike Abseil's: SplitMix64's finaliser.
constexpr uint64_t Scramble(uint64_t bits) {
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return bits ^ bits >> 31;
}
// The same for int64 numbers in an exported model.
Symbol Scramble(Symbol bits);

}  // namespace rlserve
