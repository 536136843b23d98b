#include "agents/approximators/approximator.h"

#include "agents/approximators/linear.h"
#include "agents/approximators/neural.h"
#include "agents/approximators/table.h"

namespace rlserve {

ApproximatorOptions::Kind ApproximatorOptions::KindFor(const Space& observations) const {
  constexpr int kMostTiledNumbers = 32;
  // Integers in a Box are quantities, so when they are many it pays to generalise between them.
  constexpr double kMostTabulatedQuantities = 1 << 16;
  if (kind != Kind::kAutomatic) return kind;
  const bool has_box = std::ranges::any_of(observations.leaves(), [](const Space::Leaf& leaf) {
    return leaf.kind == Space::Kind::kBox;
  });
  if (!has_box || observations.Count() <= kMostTabulatedQuantities) return Kind::kTable;
  return observations.size() <= kMostTiledNumbers ? Kind::kTiles : Kind::kNetwork;
}

absl::StatusOr<std::unique_ptr<Approximator>> MakeApproximator(const ApproximatorOptions& options,
                                                               const Space& observations,
                                                               const Outputs& outputs,
                                                               uint64_t seed) {
  using Kind = Approximator::Kind;
  ApproximatorOptions chosen = options;
  chosen.kind = options.KindFor(observations);
  switch (chosen.kind) {
    case Kind::kTable: return Table::Make(observations, outputs, options.allowance);
    case Kind::kNetwork: return MakeNeural(chosen, observations, outputs, seed);
    case Kind::kNearest:
    case Kind::kKernel: return MakeMemory(chosen, observations, outputs);
    default: return MakeFeatureSum(chosen, observations, outputs);
  }
}

}  // namespace rlserve
