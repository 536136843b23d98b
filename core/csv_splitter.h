// The grammar of CSV: RFC 4180, with any delimiter and any line ending.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/strings/string_view.h"

namespace rlserve {

// Cuts text into rows as it arrives. It passes on those that are not empty, without their trailing
// empty cells or the spaces around any cell. A quote that neither opens nor closes a cell is text.
class CsvSplitter {
 public:
  // `line` is where the row begins, from 1. The cells are valid only during the call.
  using Visit =
      absl::FunctionRef<absl::Status(int64_t line, std::vector<absl::string_view>& cells)>;

  CsvSplitter(char delimiter, Visit visit) : delimiter_(delimiter), visit_(visit) {}

  // `text` may stop anywhere. Do not go on after an error.
  absl::Status Feed(absl::string_view text);
  absl::Status Finish();

 private:
  enum class Place : uint8_t { kBeforeCell, kInPlainCell, kInQuotes, kAfterQuote };

  bool EndsCell(char c) const { return c == delimiter_ || c == '\n' || c == '\r'; }
  // Takes the row at the front of `text` if all of it is there and it has no quote, as with most.
  // Returns its length without the line's end, or npos.
  size_t SplitPlainRow(absl::string_view text);
  void Take(char c);
  void EndCell();
  absl::Status EndRow();
  absl::Status VisitCells();

  const char delimiter_;
  const Visit visit_;
  Place place_ = Place::kBeforeCell;
  char previous_ = 0;
  int64_t line_ = 1;
  std::string text_;          // The cells of this row so far, end to end.
  std::vector<size_t> ends_;  // Where each stops.
  size_t last_quote_ = 0;     // Where the quote is that may turn out to close this cell.
  std::vector<absl::string_view> cells_;
};

}  // namespace rlserve
