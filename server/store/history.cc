#include "server/store/history.h"

#include <sqlite3.h>
#include <unistd.h>

#include <cmath>

#include "core/status.h"
#include "server/store/database.h"
#include "server/store/files.h"

namespace rlserve {
namespace {

constexpr char kHistoryFile[] = "history.db";
constexpr char kHistorySchema[] = R"(
  CREATE TABLE IF NOT EXISTS history (
    transitions INTEGER, name TEXT, time REAL NOT NULL, value REAL NOT NULL,
    PRIMARY KEY (transitions, name)
  ) WITHOUT ROWID)";

absl::Status Append(const std::filesystem::path& file, std::span<const HistoryPoint> points) {
  Database database(file);
  RETURN_IF_ERROR(database.Begin(kHistorySchema));
  RETURN_IF_ERROR(database.Execute(
      absl::StrCat("DELETE FROM history WHERE transitions > ", points[0].transitions)));
  ASSIGN_OR_RETURN(const Database::Statement insert,
                   database.Prepare("INSERT OR REPLACE INTO history VALUES (?, ?, ?, ?)"));
  for (const HistoryPoint& point : points) {
    for (const auto& [name, value] : point.values) {
      if (std::isnan(value)) continue;  // SQLite stores it as NULL.
      sqlite3_bind_int64(insert.get(), 1, point.transitions);
      sqlite3_bind_text(insert.get(), 2, name.c_str(), -1, SQLITE_STATIC);
      sqlite3_bind_double(insert.get(), 3, point.time);
      sqlite3_bind_double(insert.get(), 4, value);
      RETURN_IF_ERROR(database.Step(insert));
    }
  }
  return database.Execute("COMMIT");
}

}  // namespace

absl::Status AppendHistory(const std::filesystem::path& folder,
                           std::span<const HistoryPoint> points) {
  if (points.empty()) return absl::OkStatus();
  absl::Status status = Append(folder / kHistoryFile, points);
  if (!absl::IsDataLoss(status)) return status;
  RETURN_IF_ERROR(Folder{folder}.SetAside(kHistoryFile,
                                          absl::StrCat(status.message(), "; starting a new one")));
  return Append(folder / kHistoryFile, points);
}

absl::StatusOr<std::vector<HistoryPoint>> ReadHistory(const std::filesystem::path& folder,
                                                      int64_t from) {
  std::vector<HistoryPoint> points;
  if (access((folder / kHistoryFile).c_str(), F_OK) != 0) return points;
  Database database(folder / kHistoryFile);
  RETURN_IF_ERROR(database.Begin(kHistorySchema));
  const auto add = [&](sqlite3_stmt* row) {
    const int64_t transitions = sqlite3_column_int64(row, 0);
    if (points.empty() || points.back().transitions != transitions) {
      points.push_back({transitions, sqlite3_column_double(row, 2)});
    }
    points.back().values[ColumnBytes(row, 1)] = sqlite3_column_double(row, 3);
  };
  RETURN_IF_ERROR(database.ForEach(
      absl::StrCat("SELECT * FROM history WHERE transitions >= ", from, " ORDER BY transitions"),
      add));
  return points;
}

}  // namespace rlserve
