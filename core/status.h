// Errors are absl::Status values. These macros pass one up, and the functions word one.
#pragma once

#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"

#define RETURN_IF_ERROR(...)                                                              \
  do {                                                                                    \
    if (absl::Status returned_status = (__VA_ARGS__); !returned_status.ok()) [[unlikely]] \
      return returned_status;                                                             \
  } while (false)

#define RLSERVE_JOIN_TOKENS(a, b) a##b
#define RLSERVE_JOIN(a, b) RLSERVE_JOIN_TOKENS(a, b)
#define RLSERVE_ASSIGN_OR_RETURN(result, target, ...) \
  auto result = (__VA_ARGS__);                        \
  if (!result.ok()) [[unlikely]]                      \
    return std::move(result).status();                \
  target = *std::move(result)
#define ASSIGN_OR_RETURN(target, ...) \
  RLSERVE_ASSIGN_OR_RETURN(RLSERVE_JOIN(result_, __LINE__), target, __VA_ARGS__)

namespace rlserve {

// The request is wrong whatever state the server is in.
template <class... Parts>
absl::Status Invalid(const Parts&... parts) {
  return absl::InvalidArgumentError(absl::StrCat(parts...));
}

// The request could be right, but not now.
template <class... Parts>
absl::Status NotNow(const Parts&... parts) {
  return absl::FailedPreconditionError(absl::StrCat(parts...));
}

// The request is past a stated limit.
template <class... Parts>
absl::Status TooLarge(const Parts&... parts) {
  return absl::ResourceExhaustedError(absl::StrCat(parts...));
}

// `status` with `context` before its message.
inline absl::Status Annotate(const absl::Status& status, absl::string_view context) {
  return {status.code(), absl::StrCat(context, ": ", status.message())};
}

}  // namespace rlserve
