// The server's defence against the one exception that a client can cause.
#pragma once

#include <new>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"

namespace rlserve {

// Runs `work`, and turns a failed allocation into a status rather than the end of the process.
inline absl::Status GuardMemory(absl::FunctionRef<absl::Status()> work) {
  try {
    return work();
  } catch (const std::bad_alloc&) {
    return absl::ResourceExhaustedError("the server has run out of memory");
  }
}

}  // namespace rlserve
