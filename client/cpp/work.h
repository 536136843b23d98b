// Asking a server how to play an agent's games.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "client/cpp/client.h"
#include "rlserve/v1/self_play_service.pb.h"

namespace rlserve {

// The pieces of an answer to GetWork, joined.
struct Assignment {
  v1::Work work;
  // Empty if they are those of the `fingerprint` that was given.
  std::string weights;
};

absl::StatusOr<Assignment> GetWork(const Client& client, const std::string& agent,
                                   const std::string& worker, std::optional<uint64_t> fingerprint);

}  // namespace rlserve
