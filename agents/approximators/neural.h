// A network as an approximator.
#pragma once

#include "agents/approximators/approximator.h"

namespace rlserve {

absl::StatusOr<std::unique_ptr<Approximator>> MakeNeural(const ApproximatorOptions& options,
                                                         const Space& observations,
                                                         const Outputs& outputs, uint64_t seed);

}  // namespace rlserve
