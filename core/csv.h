// Tables as people and spreadsheets save them.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "core/csv_number.h"

namespace rlserve {

// One row, with a cell for each column of the header. It is valid only during the call that is
// given it. Errors name the line, the column and the cell.
struct CsvRow {
  absl::StatusOr<WrittenNumber> Number(int column) const;
  absl::StatusOr<bool> Flag(int column) const;
  // The cell, unless it is empty or is not UTF-8.
  absl::StatusOr<absl::string_view> Text(int column) const;

  int64_t line = 0;                          // Where it begins, from 1.
  std::span<const absl::string_view> cells;  // Without the spaces around them.
  std::span<const std::string> header;
  char decimal_mark = 0;
};

// What a caller expects in the column with some name.
enum class CsvColumn : uint8_t { kUnknown, kText, kNumber };

class CsvHandler {
 public:
  virtual ~CsvHandler() = default;

  virtual CsvColumn Classify(absl::string_view name) const = 0;
  virtual absl::Status TakeHeader(const CsvRow& header) = 0;
  virtual absl::Status TakeRow(const CsvRow& row) = 0;
};

// Gives the next bytes of a file, which are valid until it is called again; none at the end,
// however often it is called.
using ByteSource = std::function<absl::StatusOr<absl::string_view>()>;

// Its errors do not name the path.
ByteSource BytesOfFile(const std::string& path);

// Streams a file through `handler`, and stops at the first error.
//
// The header is the row near the top with the most known columns, when split at commas, semicolons,
// tabs or bars; failing that, it is the first row. What is above it is skipped, as are empty rows,
// comments that begin with # and repeats of the header. The number columns near the top decide the
// decimal mark.
absl::Status ReadCsv(const ByteSource& file, CsvHandler& handler);

// A column's name without case, spaces or punctuation other than dots: "Next State" and
// "next_state" both give "nextstate".
std::string ColumnKey(absl::string_view name);

}  // namespace rlserve
