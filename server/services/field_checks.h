// What the fields of many requests are checked for.
#pragma once

#include <cstdint>

#include "absl/strings/string_view.h"
#include "core/status.h"

namespace rlserve {

inline absl::Status CheckNotNegative(int64_t number, absl::string_view field) {
  if (number >= 0) return absl::OkStatus();
  return Invalid(field, " is ", number, ", but must not be negative");
}

// For a name that a client makes up, and that an agent then stores.
inline absl::Status CheckId(absl::string_view id, absl::string_view field) {
  constexpr size_t kMaxBytes = 128;
  if (id.size() <= kMaxBytes) return absl::OkStatus();
  return Invalid(field, " has more than ", kMaxBytes, " bytes");
}

}  // namespace rlserve
