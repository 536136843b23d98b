// Logged transitions in a CSV file, as docs/logged-data.md describes it.
#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "agents/transitions.h"
#include "core/csv.h"

namespace rlserve {

// What an agent's files are about.
struct LogSchema {
  Spaces spaces;
  // The user's own names, if it was made for an MDP that has them.
  std::vector<std::string> state_names;
  std::vector<std::string> action_names;
};

// Takes the next rows, and for each a number that stands for its episode.
using LogSink = absl::FunctionRef<absl::Status(const Transitions&, std::span<const int64_t>)>;

// Streams a file into `sink`, and stops at the first error, which names its line.
absl::Status ReadLogFile(const ByteSource& file, const LogSchema& schema, LogSink sink);

}  // namespace rlserve
