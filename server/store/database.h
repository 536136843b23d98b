// An SQLite file in an agent's folder.
#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"

struct sqlite3;
struct sqlite3_stmt;

namespace rlserve {

// A connection. Closing it rolls back what was not committed. A damaged file gives DATA_LOSS.
class Database {
 public:
  using Statement = std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>;

  explicit Database(std::filesystem::path path) : path_(std::move(path)) {}
  Database(const Database&) = delete;
  ~Database();

  // Opens or makes the file, begins a transaction and executes `schema`.
  absl::Status Begin(const char* schema);
  absl::Status Execute(const std::string& sql);
  absl::StatusOr<Statement> Prepare(const char* sql);
  // Gives `visit` each row of a query.
  absl::Status ForEach(const std::string& sql, absl::FunctionRef<void(sqlite3_stmt* row)> visit);
  // Executes a statement whose values are bound, and leaves it ready for the next ones.
  absl::Status Step(const Statement& statement);

 private:
  absl::Status Check(int result) const;

  std::filesystem::path path_;
  sqlite3* connection_ = nullptr;
};

// Of a text or a blob. Empty for NULL, which a damaged file may have anywhere.
std::string ColumnBytes(sqlite3_stmt* row, int column);

}  // namespace rlserve
