// An agent's learning curves, in an SQLite file in its folder.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace rlserve {

using Measurements = std::map<std::string, double>;

struct HistoryPoint {
  int64_t transitions = 0;
  double time = 0;  // Seconds since 1970.
  Measurements values;
};

// Adds all of the points or none. They replace whatever was recorded beyond the first of them,
// which an agent that went back to an older checkpoint has not lived through.
absl::Status AppendHistory(const std::filesystem::path& folder,
                           std::span<const HistoryPoint> points);

// Oldest first, one point for each count of transitions that is at least `from`.
absl::StatusOr<std::vector<HistoryPoint>> ReadHistory(const std::filesystem::path& folder,
                                                      int64_t from = 0);

}  // namespace rlserve
