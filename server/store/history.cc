#include "server/store/history.h"

#include <fcntl.h>
#include <sqlite3.h>
#include <unistd.h>

#include <cmath>
#include <memory>

#include "core/status.h"
#include "server/store/files.h"

namespace rlserve {
namespace {

constexpr char kFile[] = "history.db";
constexpr char kSchema[] = R"(
  CREATE TABLE IF NOT EXISTS history (
    transitions INTEGER, name TEXT, time REAL NOT NULL, value REAL NOT NULL,
    PRIMARY KEY (transitions, name)
  ) WITHOUT ROWID)";

using Statement = std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_finalize)>;

// A connection. Closing it rolls back what was not committed.
class Database {
 public:
  explicit Database(std::filesystem::path path) : path_(std::move(path)) {}
  ~Database() { sqlite3_close(connection_); }

  // Opens the file and begins a transaction.
  absl::Status Begin() {
    // SQLite would make a new file readable by all.
    if (Descriptor(open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600)).get() < 0) {
      return FileError("open", path_);
    }
    RETURN_IF_ERROR(
        Check(sqlite3_open_v2(path_.c_str(), &connection_, SQLITE_OPEN_READWRITE, nullptr)));
    sqlite3_busy_timeout(connection_, 1000);
    RETURN_IF_ERROR(Execute("PRAGMA synchronous = NORMAL; BEGIN"));
    return Execute(kSchema);
  }

  absl::Status Execute(const std::string& sql) {
    return Check(sqlite3_exec(connection_, sql.c_str(), nullptr, nullptr, nullptr));
  }

  absl::StatusOr<Statement> Prepare(const char* sql) {
    sqlite3_stmt* statement = nullptr;
    RETURN_IF_ERROR(Check(sqlite3_prepare_v2(connection_, sql, -1, &statement, nullptr)));
    return Statement(statement, sqlite3_finalize);
  }

  absl::Status Check(int result) const {
    if (result == SQLITE_OK || result == SQLITE_DONE) return absl::OkStatus();
    const std::string message = absl::StrCat(path_.string(), ": ", sqlite3_errstr(result));
    if (result == SQLITE_CORRUPT || result == SQLITE_NOTADB) return absl::DataLossError(message);
    return result == SQLITE_FULL ? TooLarge(message) : NotNow(message);
  }

 private:
  std::filesystem::path path_;
  sqlite3* connection_ = nullptr;
};

absl::Status Append(const std::filesystem::path& file, std::span<const HistoryPoint> points) {
  Database database(file);
  RETURN_IF_ERROR(database.Begin());
  RETURN_IF_ERROR(database.Execute(
      absl::StrCat("DELETE FROM history WHERE transitions > ", points[0].transitions)));
  ASSIGN_OR_RETURN(const Statement insert,
                   database.Prepare("INSERT OR REPLACE INTO history VALUES (?, ?, ?, ?)"));
  for (const HistoryPoint& point : points) {
    for (const auto& [name, value] : point.values) {
      if (std::isnan(value)) continue;  // SQLite stores it as NULL.
      sqlite3_bind_int64(insert.get(), 1, point.transitions);
      sqlite3_bind_text(insert.get(), 2, name.c_str(), -1, SQLITE_STATIC);
      sqlite3_bind_double(insert.get(), 3, point.time);
      sqlite3_bind_double(insert.get(), 4, value);
      RETURN_IF_ERROR(database.Check(sqlite3_step(insert.get())));
      sqlite3_reset(insert.get());
    }
  }
  return database.Execute("COMMIT");
}

}  // namespace

absl::Status AppendHistory(const std::filesystem::path& folder,
                           std::span<const HistoryPoint> points) {
  if (points.empty()) return absl::OkStatus();
  absl::Status status = Append(folder / kFile, points);
  if (!absl::IsDataLoss(status)) return status;
  RETURN_IF_ERROR(SetAside(folder / kFile, absl::StrCat(status.message(), "; starting a new one")));
  return Append(folder / kFile, points);
}

absl::StatusOr<std::vector<HistoryPoint>> ReadHistory(const std::filesystem::path& folder) {
  std::vector<HistoryPoint> points;
  if (access((folder / kFile).c_str(), F_OK) != 0) return points;
  Database database(folder / kFile);
  RETURN_IF_ERROR(database.Begin());
  ASSIGN_OR_RETURN(const Statement select,
                   database.Prepare("SELECT * FROM history ORDER BY transitions"));
  int result = SQLITE_OK;
  while ((result = sqlite3_step(select.get())) == SQLITE_ROW) {
    const int64_t transitions = sqlite3_column_int64(select.get(), 0);
    if (points.empty() || points.back().transitions != transitions) {
      points.push_back({transitions, sqlite3_column_double(select.get(), 2)});
    }
    const auto* name = reinterpret_cast<const char*>(sqlite3_column_text(select.get(), 1));
    points.back().values[name] = sqlite3_column_double(select.get(), 3);
  }
  RETURN_IF_ERROR(database.Check(result));
  return points;
}

}  // namespace rlserve
