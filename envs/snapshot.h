// The envelope around a snapshot, which says what it is of and that it is whole.
#pragma once

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "envs/env.h"

namespace rlserve {

// What a batch must share with the one whose snapshot it takes.
struct SnapshotHeader {
  std::string id;
  uint32_t options_checksum = 0;
  int32_t max_episode_steps = 0;
  int32_t size = 0;
  Autoreset autoreset = Autoreset::kNextStep;

  void Serialize(Archive& archive);
};

// CRC-32, continued from `checksum`.
uint32_t Checksum(absl::string_view bytes, uint32_t checksum = 0);

// The format's version, the header, `contents`, and the checksum of all these.
std::string SealSnapshot(SnapshotHeader header, absl::string_view contents);

// The contents, or INVALID_ARGUMENT saying why the snapshot does not fit.
absl::StatusOr<std::string> OpenSnapshot(const SnapshotHeader& expected,
                                         absl::string_view snapshot);

}  // namespace rlserve
