// A self-play agent's saved versions and rated games, in an SQLite file in its folder.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

#include "absl/status/statusor.h"
#include "agents/search/ladder.h"

namespace rlserve {

// Without a file, it has only the fixed opponents.
absl::StatusOr<Ladder> ReadLadder(const std::filesystem::path& folder, const Board& board);
absl::StatusOr<std::string> ReadWeights(const std::filesystem::path& folder, int64_t version);

// Replaces the stored ladder, whole or not at all. `weights` are those of its newest version; each
// of the others must be stored already.
absl::Status WriteLadder(const std::filesystem::path& folder, const Ladder& ladder,
                         absl::string_view weights);

// Keeps a damaged file under another name, so that ratings can begin again.
absl::Status SetLadderAside(const std::filesystem::path& folder, absl::string_view reason);

}  // namespace rlserve
