// What a policy makes of a network's outputs that are not finite.
#pragma once

#include <cmath>
#include <span>

namespace rlserve {

// Finite weights can still overflow, as on a huge observation that is not normalised. The function
// of this name in agents/export/symbol.h does the same in an exported model.
inline void ZeroOverflows(std::span<float> outputs) {
  for (float& output : outputs) output = std::isfinite(output) ? output : 0;
}

}  // namespace rlserve
