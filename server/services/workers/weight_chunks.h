// Sending weights to a worker.
#pragma once

#include <algorithm>
#include <cstddef>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"

namespace rlserve {

// Sends `response`, which has its `work`, and as many more as the weights need. `send` returns
// false if the caller has gone.
template <class Response, class Send>
absl::Status SendWithWeights(Response& response, absl::string_view weights, Send send) {
  // Small enough for a slow link to carry one within a worker's patience.
  constexpr size_t kChunkBytes = 256 << 10;
  do {
    response.mutable_weights()->assign(weights.data(), std::min(weights.size(), kChunkBytes));
    weights.remove_prefix(response.weights().size());
    if (!send(response)) return absl::CancelledError();
    response.clear_work();
  } while (!weights.empty());
  return absl::OkStatus();
}

}  // namespace rlserve
