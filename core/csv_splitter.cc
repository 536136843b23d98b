#include "core/csv_splitter.h"

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/strip.h"
#include "core/status.h"

namespace rlserve {
namespace {

constexpr size_t kMaxRowBytes = 1 << 24;

absl::string_view Trim(absl::string_view cell) {
  constexpr absl::string_view kNoBreakSpace = "\u00a0";
  do {
    cell = absl::StripAsciiWhitespace(cell);
  } while (absl::ConsumePrefix(&cell, kNoBreakSpace) || absl::ConsumeSuffix(&cell, kNoBreakSpace));
  return cell;
}

bool IsBlank(char c) { return c == ' ' || c == '\t'; }

}  // namespace

absl::Status CsvSplitter::Feed(absl::string_view text) {
  for (const char c : text) {
    const char previous = std::exchange(previous_, c);
    if (place_ == Place::kInQuotes || !EndsCell(c)) {
      Take(c);
    } else if (c == delimiter_) {
      EndCell();
    } else if (c == '\r' || previous != '\r') {
      RETURN_IF_ERROR(EndRow());
    }
  }
  if (text_.size() + ends_.size() <= kMaxRowBytes) return absl::OkStatus();
  return TooLarge("line ", line_, " is too long, or has a quote that is never closed");
}

absl::Status CsvSplitter::Finish() {
  if (place_ != Place::kInQuotes) return EndRow();
  return Invalid("line ", line_, " has a quote that is never closed");
}

void CsvSplitter::Take(char c) {
  if (place_ == Place::kBeforeCell) {
    if (IsBlank(c)) return;
    place_ = c == '"' ? Place::kInQuotes : Place::kInPlainCell;
    if (c == '"') return;
  } else if (place_ != Place::kInPlainCell) {
    if (c == '"' && place_ == Place::kAfterQuote && last_quote_ + 1 == text_.size()) {
      place_ = Place::kInQuotes;  // Two stand for one.
      return;
    }
    if (c == '"') {
      place_ = Place::kAfterQuote;
      last_quote_ = text_.size();
    } else if (!IsBlank(c)) {
      place_ = Place::kInQuotes;
    }
  }
  text_.push_back(c);
}

void CsvSplitter::EndCell() {
  if (place_ == Place::kAfterQuote) text_.resize(last_quote_);
  ends_.push_back(text_.size());
  place_ = Place::kBeforeCell;
}

absl::Status CsvSplitter::EndRow() {
  EndCell();
  cells_.clear();
  for (size_t begin = 0; const size_t end : ends_) {
    cells_.push_back(Trim({text_.data() + begin, end - begin}));
    begin = end;
  }
  while (!cells_.empty() && cells_.back().empty()) cells_.pop_back();
  if (!cells_.empty()) RETURN_IF_ERROR(visit_(line_, cells_));
  line_ += 1 + std::ranges::count(text_, '\n');
  text_.clear();
  ends_.clear();
  return absl::OkStatus();
}

}  // namespace rlserve
