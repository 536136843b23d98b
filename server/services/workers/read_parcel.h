// A SubmitRolloutsRequest, as a parcel that a learner can trust.
#pragma once

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "server/hosting/workers/parcel.h"

namespace rlserve {
namespace v1 {
class SubmitRolloutsRequest;
}

class Agent;

// The two fields by which a request names a parcel.
absl::Status CheckParcelName(const std::string& worker, uint64_t sequence);

// All but its batches, whose transitions it counts.
absl::StatusOr<Parcel> ReadParcelLabel(const Agent& agent,
                                       const v1::SubmitRolloutsRequest& request);
// Adds the batches.
absl::Status ReadParcelBatches(const Agent& agent, const v1::SubmitRolloutsRequest& request,
                               Parcel& parcel);

}  // namespace rlserve
