#include "core/csv_splitter.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/strip.h"
#include "core/status.h"

namespace rlserve {
namespace {

constexpr size_t kMaxRowBytes = 1 << 24;

absl::string_view TrimSpaces(absl::string_view cell) {
  constexpr absl::string_view kNoBreakSpace = "\u00a0";
  do {
    cell = absl::StripAsciiWhitespace(cell);
  } while (absl::ConsumePrefix(&cell, kNoBreakSpace) || absl::ConsumeSuffix(&cell, kNoBreakSpace));
  return cell;
}

inline absl::string_view Trim(absl::string_view cell) {
  const auto is_visible = [](char c) { return c > ' ' && c < '\x7f'; };
  return cell.empty() || (is_visible(cell.front()) && is_visible(cell.back())) ? cell
                                                                               : TrimSpaces(cell);
}

// The place of the first of the 8 bytes at `text` that is one of `wanted`; 8 if none is.
inline int FindAmongEight(const char* text, auto... wanted) {
  constexpr uint64_t kOnes = 0x0101010101010101;
  uint64_t word = 0;
  std::memcpy(&word, text, sizeof word);
  const auto zeros = [](uint64_t bytes) { return (bytes - kOnes) & ~bytes & kOnes << 7; };
  return std::countr_zero((zeros(word ^ kOnes * static_cast<uint8_t>(wanted)) | ...)) / 8;
}

bool IsBlank(char c) { return c == ' ' || c == '\t'; }

}  // namespace

absl::Status CsvSplitter::Feed(absl::string_view text) {
  for (size_t next = 0; next < text.size();) {
    const bool begins_row = place_ == Place::kBeforeCell && ends_.empty() &&
                            !EndsCell(text[next]) && !IsBlank(text[next]);
    if (const size_t length = begins_row ? SplitPlainRow(text.substr(next)) : text.npos;
        length != text.npos) {
      previous_ = text[next + length];
      next += length + 1;
      RETURN_IF_ERROR(VisitCells());
      continue;
    }
    const char c = text[next++];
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

size_t CsvSplitter::SplitPlainRow(absl::string_view text) {
  cells_.clear();
  for (size_t begin = 0, end = 0; end + sizeof(uint64_t) <= std::min(text.size(), kMaxRowBytes);) {
    const int plain = FindAmongEight(&text[end], delimiter_, '\n', '\r', '"');
    end += plain;
    if (plain == sizeof(uint64_t)) continue;
    if (text[end] == '"') break;
    cells_.push_back(Trim({&text[begin], end - begin}));
    if (text[end] != delimiter_) return end;
    begin = ++end;
  }
  return text.npos;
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
  RETURN_IF_ERROR(VisitCells());
  line_ += std::ranges::count(text_, '\n');
  text_.clear();
  ends_.clear();
  return absl::OkStatus();
}

absl::Status CsvSplitter::VisitCells() {
  while (!cells_.empty() && cells_.back().empty()) cells_.pop_back();
  const int64_t line = line_++;
  return cells_.empty() ? absl::OkStatus() : visit_(line, cells_);
}

}  // namespace rlserve
