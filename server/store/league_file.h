// A self-play agent's saved versions and rated games, in an SQLite file in its folder.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

#include "absl/status/statusor.h"
#include "agents/search/league.h"

namespace rlserve {

// Without a file, it has only the fixed opponents.
absl::StatusOr<League> ReadLeague(const std::filesystem::path& folder, const Board& board);
absl::StatusOr<std::string> ReadWeights(const std::filesystem::path& folder, int64_t version);

// Replaces the stored league, whole or not at all. `weights` are those of its newest version; each
// of the others must be stored already.
absl::Status WriteLeague(const std::filesystem::path& folder, const League& league,
                         absl::string_view weights);

// Keeps a damaged file under another name, so that ratings can begin again.
absl::Status SetLeagueAside(const std::filesystem::path& folder, absl::string_view reason);

}  // namespace rlserve
