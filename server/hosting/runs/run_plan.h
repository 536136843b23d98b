// What lets a hosted run go on in another process.
#pragma once

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "server/store/files.h"

namespace rlserve {

class Archive;

// The file `run`, which is in an agent's folder from when a run is asked for until it ends or a
// client stops it.
struct RunPlan {
  static bool IsIn(const Folder& folder);
  static absl::StatusOr<RunPlan> Read(const Folder& folder);
  // These two survive a power cut once they succeed.
  absl::Status Write(const Folder& folder);
  static absl::Status Remove(const Folder& folder);

  void Serialize(Archive& archive);

  uint64_t id = 0;
  std::string request;  // A StartRunRequest.
};

// How far the latest run has come. It is saved with the agent, and so agrees with the weights.
struct RunProgress {
  void Serialize(Archive& archive);

  uint64_t id = 0;
  int64_t steps = 0;
  double seconds = 0;
  bool passed = false;
};

}  // namespace rlserve
