// Refusing in advance what could not be answered.
#pragma once

#include <cstdint>

#include "core/status.h"

namespace rlserve {

// What a client receives by default.
inline constexpr int64_t kGrpcReplyBytes = 4 << 20;

// Checks that a reply of `rows` rows and `tensors` tensors fits the caller's `max_reply_bytes`, so
// that nothing ever advances behind a reply that cannot arrive. `field` is what sets `rows`.
inline absl::Status CheckReplyFits(absl::string_view field, int64_t rows, int64_t row_bytes,
                                   int64_t tensors, int64_t max_reply_bytes) {
  constexpr int64_t kLargest = 1 << 30;
  constexpr int64_t kBytesAroundTensor = 128;
  if (max_reply_bytes < 0) return Invalid("max_reply_bytes must not be negative");
  const int64_t limit =
      max_reply_bytes == 0 ? kGrpcReplyBytes : std::min(max_reply_bytes, kLargest);
  const int64_t most = std::max<int64_t>(limit - kBytesAroundTensor * tensors, 0) / row_bytes;
  if (rows <= most) return absl::OkStatus();
  return TooLarge(field, " is ", rows, ", but a reply of ", limit, " bytes holds at most ", most,
                  limit == kLargest
                      ? ""
                      : "; raise your channel's receive limit and state it in max_reply_bytes");
}

}  // namespace rlserve
