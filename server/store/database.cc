#include "server/store/database.h"

#include <fcntl.h>
#include <sqlite3.h>

#include <cerrno>

#include "core/status.h"
#include "server/store/files.h"

namespace rlserve {

Database::~Database() { sqlite3_close(connection_); }

absl::Status Database::Begin(const char* schema) {
  // SQLite would make a new file readable by all. One that exists is left to it, since closing a
  // descriptor drops the locks of this process's other connections (fcntl(2)).
  if (Descriptor(open(path_.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600)).get() < 0 &&
      errno != EEXIST) {
    return FileError("open", path_);
  }
  RETURN_IF_ERROR(
      Check(sqlite3_open_v2(path_.c_str(), &connection_, SQLITE_OPEN_READWRITE, nullptr)));
  sqlite3_busy_timeout(connection_, 1000);
  RETURN_IF_ERROR(Execute("BEGIN"));
  return Execute(schema);
}

absl::Status Database::Execute(const std::string& sql) {
  return Check(sqlite3_exec(connection_, sql.c_str(), nullptr, nullptr, nullptr));
}

absl::StatusOr<Database::Statement> Database::Prepare(const char* sql) {
  sqlite3_stmt* statement = nullptr;
  RETURN_IF_ERROR(Check(sqlite3_prepare_v2(connection_, sql, -1, &statement, nullptr)));
  return Statement(statement, sqlite3_finalize);
}

absl::Status Database::ForEach(const std::string& sql,
                               absl::FunctionRef<void(sqlite3_stmt*)> visit) {
  ASSIGN_OR_RETURN(const Statement query, Prepare(sql.c_str()));
  int result = SQLITE_OK;
  while ((result = sqlite3_step(query.get())) == SQLITE_ROW) visit(query.get());
  return Check(result);
}

absl::Status Database::Step(const Statement& statement) {
  const int result = sqlite3_step(statement.get());
  sqlite3_reset(statement.get());
  return Check(result);
}

absl::Status Database::Check(int result) const {
  if (result == SQLITE_OK || result == SQLITE_DONE) return absl::OkStatus();
  const std::string message = absl::StrCat(path_.string(), ": ", sqlite3_errstr(result));
  if (result == SQLITE_CORRUPT || result == SQLITE_NOTADB) return absl::DataLossError(message);
  return result == SQLITE_FULL ? TooLarge(message) : NotNow(message);
}

std::string ColumnBytes(sqlite3_stmt* row, int column) {
  const auto* bytes = static_cast<const char*>(sqlite3_column_blob(row, column));
  return bytes == nullptr ? "" : std::string(bytes, sqlite3_column_bytes(row, column));
}

}  // namespace rlserve
