#include "server/store/ladder_file.h"

#include <sqlite3.h>
#include <unistd.h>

#include "absl/strings/str_join.h"
#include "core/status.h"
#include "envs/snapshot.h"
#include "server/store/database.h"
#include "server/store/files.h"

namespace rlserve {
namespace {

constexpr char kLadderFile[] = "ratings.db";
// The weights come last, so that SQLite need not read them to reach another column.
constexpr char kLadderSchema[] = R"(
  CREATE TABLE IF NOT EXISTS versions (
    version INTEGER PRIMARY KEY, fingerprint INTEGER NOT NULL, transitions INTEGER NOT NULL,
    checksum INTEGER NOT NULL, weights BLOB NOT NULL
  );
  CREATE TABLE IF NOT EXISTS results (
    player TEXT, opponent TEXT,
    wins INTEGER NOT NULL, draws INTEGER NOT NULL, losses INTEGER NOT NULL,
    PRIMARY KEY (player, opponent)
  ) WITHOUT ROWID)";

absl::Status WriteVersions(Database& database, const Ladder& ladder, absl::string_view weights) {
  const auto number = [](std::string* text, const Entrant& entrant) {
    absl::StrAppend(text, *entrant.version);
  };
  RETURN_IF_ERROR(
      database.Execute(absl::StrCat("DELETE FROM versions WHERE version NOT IN (",
                                    absl::StrJoin(ladder.versions(), ",", number), ")")));
  const Entrant& newest = ladder.versions().back();
  ASSIGN_OR_RETURN(const Database::Statement insert,
                   database.Prepare("INSERT OR REPLACE INTO versions VALUES (?, ?, ?, ?, ?)"));
  sqlite3_bind_int64(insert.get(), 1, *newest.version);
  sqlite3_bind_int64(insert.get(), 2, static_cast<int64_t>(newest.fingerprint));
  sqlite3_bind_int64(insert.get(), 3, newest.transitions);
  sqlite3_bind_int64(insert.get(), 4, Checksum(weights));
  sqlite3_bind_blob64(insert.get(), 5, weights.data(), weights.size(), SQLITE_STATIC);
  return database.Step(insert);
}

absl::Status WriteResults(Database& database, const Ladder& ladder) {
  RETURN_IF_ERROR(database.Execute("DELETE FROM results"));
  ASSIGN_OR_RETURN(const Database::Statement insert,
                   database.Prepare("INSERT INTO results VALUES (?, ?, ?, ?, ?)"));
  for (const auto& [names, score] : ladder.results()) {
    sqlite3_bind_text(insert.get(), 1, names.first.c_str(), -1, SQLITE_STATIC);
    sqlite3_bind_text(insert.get(), 2, names.second.c_str(), -1, SQLITE_STATIC);
    sqlite3_bind_int64(insert.get(), 3, score.wins);
    sqlite3_bind_int64(insert.get(), 4, score.draws);
    sqlite3_bind_int64(insert.get(), 5, score.losses);
    RETURN_IF_ERROR(database.Step(insert));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Ladder> ReadLadder(const std::filesystem::path& folder, const Board& board) {
  Ladder ladder(board);
  if (access((folder / kLadderFile).c_str(), F_OK) != 0) return ladder;
  Database database(folder / kLadderFile);
  RETURN_IF_ERROR(database.Begin(kLadderSchema));
  const auto add_version = [&](sqlite3_stmt* row) {
    ladder.AddVersion({.version = sqlite3_column_int64(row, 0),
                       .fingerprint = static_cast<uint64_t>(sqlite3_column_int64(row, 1)),
                       .transitions = sqlite3_column_int64(row, 2)});
  };
  const auto add_score = [&](sqlite3_stmt* row) {
    ladder.AddScore(
        ColumnBytes(row, 0), ColumnBytes(row, 1),
        {sqlite3_column_int64(row, 2), sqlite3_column_int64(row, 3), sqlite3_column_int64(row, 4)});
  };
  RETURN_IF_ERROR(database.ForEach(
      "SELECT version, fingerprint, transitions FROM versions ORDER BY version", add_version));
  RETURN_IF_ERROR(database.ForEach("SELECT * FROM results", add_score));
  return ladder;
}

absl::StatusOr<std::string> ReadWeights(const std::filesystem::path& folder, int64_t version) {
  Database database(folder / kLadderFile);
  RETURN_IF_ERROR(database.Begin(kLadderSchema));
  std::string weights;
  bool sound = false;
  const auto read = [&](sqlite3_stmt* row) {
    weights = ColumnBytes(row, 1);
    sound = Checksum(weights) == sqlite3_column_int64(row, 0);
  };
  RETURN_IF_ERROR(database.ForEach(
      absl::StrCat("SELECT checksum, weights FROM versions WHERE version = ", version), read));
  if (sound) return weights;
  return absl::DataLossError(
      absl::StrCat((folder / kLadderFile).string(), ": version ", version, " is damaged"));
}

absl::Status WriteLadder(const std::filesystem::path& folder, const Ladder& ladder,
                         absl::string_view weights) {
  Database database(folder / kLadderFile);
  RETURN_IF_ERROR(database.Begin(kLadderSchema));
  RETURN_IF_ERROR(WriteVersions(database, ladder, weights));
  RETURN_IF_ERROR(WriteResults(database, ladder));
  return database.Execute("COMMIT");
}

absl::Status SetLadderAside(const std::filesystem::path& folder, absl::string_view reason) {
  return Folder{folder}.SetAside(kLadderFile, absl::StrCat(reason, "; starting the ratings again"));
}

}  // namespace rlserve
