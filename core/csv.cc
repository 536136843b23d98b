#include "core/csv.h"

#include <iconv.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <optional>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "core/csv_splitter.h"
#include "core/status.h"
#include "core/suggest.h"

namespace rlserve {
namespace {

constexpr size_t kChunkBytes = 1 << 18;

using Cells = std::span<const absl::string_view>;

// Nothing if `bytes` are not in that encoding.
std::optional<std::string> ToUtf8(std::string bytes, const char* encoding) {
  const iconv_t converter = iconv_open("UTF-8", encoding);
  if (reinterpret_cast<intptr_t>(converter) == -1) return std::nullopt;
  std::string text(2 * bytes.size(), '\0');
  char* input = bytes.data();
  char* output = text.data();
  size_t unread = bytes.size();
  size_t room = text.size();
  iconv(converter, &input, &unread, &output, &room);
  iconv_close(converter);
  if (unread > 0) return std::nullopt;
  text.resize(text.size() - room);
  return text;
}

// One way to read a file.
struct Layout {
  // What the numbers show, if they agree. Without any, a point is a decimal point except among
  // semicolons, which spreadsheets use where it is not.
  char DecimalMark() const {
    if (has_points != has_commas) return has_points ? '.' : ',';
    return has_points || delimiter == ';' ? '\0' : '.';
  }

  char delimiter;
  int64_t header_line = 0;
  size_t known_columns = 0;
  bool has_points = false;
  bool has_commas = false;
};

Layout TryDelimiter(char delimiter, absl::string_view sample, const CsvHandler& handler) {
  constexpr int kMaxTitleRows = 100;
  Layout layout = {delimiter};
  std::vector<CsvColumn> columns;
  int rows = 0;
  const auto visit = [&](int64_t line, Cells cells) {
    if (rows++ <= kMaxTitleRows) {
      std::vector<CsvColumn> kinds;
      for (const absl::string_view cell : cells) kinds.push_back(handler.Classify(cell));
      const size_t known = kinds.size() - std::ranges::count(kinds, CsvColumn::kUnknown);
      if (known > layout.known_columns) {
        layout = {delimiter, line, known};
        columns = std::move(kinds);
      }
    }
    for (size_t i = 0; i < std::min(cells.size(), columns.size()); ++i) {
      const char mark = columns[i] == CsvColumn::kNumber ? DecimalMarkOf(cells[i]) : '\0';
      layout.has_points |= mark == '.';
      layout.has_commas |= mark == ',';
    }
    return absl::OkStatus();
  };
  // The full reading reports any error.
  CsvSplitter splitter(delimiter, visit);
  splitter.Feed(sample).IgnoreError();
  // A long sample may stop in the middle of a number.
  if (sample.size() < kChunkBytes / 2) splitter.Finish().IgnoreError();
  return layout;
}

absl::StatusOr<Layout> FindLayout(absl::string_view sample, const CsvHandler& handler) {
  if (absl::StartsWith(sample, "PK\3\4") || absl::StartsWith(sample, "\xd0\xcf\x11\xe0")) {
    return Invalid("this is a workbook or an archive; save the sheet as CSV");
  }
  Layout best = {','};
  for (const char delimiter : {',', ';', '\t', '|'}) {
    const Layout layout = TryDelimiter(delimiter, sample, handler);
    if (layout.known_columns > best.known_columns) best = layout;
  }
  return best;
}

// At least a chunk of the file's text, unless it is shorter; all of it, if it is in UTF-16.
absl::StatusOr<std::string> ReadBeginning(const ByteSource& file) {
  std::string bytes;
  const auto is_utf16 = [&] {
    return absl::StartsWith(bytes, "\xff\xfe") || absl::StartsWith(bytes, "\xfe\xff");
  };
  while (bytes.size() < kChunkBytes || is_utf16()) {
    ASSIGN_OR_RETURN(const absl::string_view more, file());
    if (more.empty()) break;
    bytes.append(more.data(), more.size());
  }
  if (!is_utf16()) return std::string(absl::StripPrefix(bytes, "\xef\xbb\xbf"));
  if (std::optional<std::string> text = ToUtf8(std::move(bytes), "UTF-16")) return *std::move(text);
  return Invalid("its text is not valid UTF-16; save it as UTF-8");
}

// A comment may hold the separator, but a state may be named "#1".
bool IsComment(Cells cells) {
  if (cells.empty() || !absl::StartsWith(cells[0], "#")) return false;
  const auto is_number = [](absl::string_view cell) {
    return ParseNumber(cell, '.').ok() || ParseNumber(cell, ',').ok();
  };
  return cells.size() == 1 ||
         (absl::StartsWith(cells[0], "# ") && std::ranges::none_of(cells, is_number));
}

absl::Status Refuse(const CsvRow& row, int column, absl::string_view reason) {
  const absl::string_view cell = row.cells[column];
  return Invalid("line ", row.line, ": ", row.header[column], " is ",
                 cell.empty() ? "empty" : absl::StrCat(Quote(cell), ", ", reason));
}

}  // namespace

absl::StatusOr<WrittenNumber> CsvRow::Number(int column) const {
  absl::StatusOr<WrittenNumber> number = ParseNumber(cells[column], decimal_mark);
  if (!number.ok()) return Refuse(*this, column, number.status().message());
  return number;
}

absl::StatusOr<bool> CsvRow::Flag(int column) const {
  absl::StatusOr<bool> flag = ParseFlag(cells[column]);
  if (!flag.ok()) return Refuse(*this, column, flag.status().message());
  return flag;
}

absl::StatusOr<absl::string_view> CsvRow::Text(int column) const {
  const absl::string_view cell = cells[column];
  if (cell.empty()) return Refuse(*this, column, "");
  if (std::ranges::all_of(cell, absl::ascii_isascii) || ToUtf8(std::string(cell), "UTF-8")) {
    return cell;
  }
  return Invalid("line ", line, ": ", header[column], " is not UTF-8; save the file as CSV UTF-8");
}

ByteSource BytesOfFile(const std::string& path) {
  std::FILE* const opened = std::fopen(path.c_str(), "rb");
  if (opened == nullptr)
    return [error = absl::ErrnoToStatus(errno, "cannot open it")] { return error; };
  return [file = std::shared_ptr<std::FILE>(opened, std::fclose),
          bytes = std::string(kChunkBytes, '\0')]() mutable -> absl::StatusOr<absl::string_view> {
    const size_t size = std::fread(bytes.data(), 1, bytes.size(), file.get());
    if (std::ferror(file.get()) != 0) return absl::ErrnoToStatus(errno, "cannot read it");
    return absl::string_view(bytes.data(), size);
  };
}

absl::Status ReadCsv(const ByteSource& file, CsvHandler& handler) {
  ASSIGN_OR_RETURN(const std::string beginning, ReadBeginning(file));
  absl::string_view text = beginning;
  ASSIGN_OR_RETURN(const Layout layout, FindLayout(text.substr(0, kChunkBytes), handler));

  std::vector<std::string> header;
  const auto visit = [&](int64_t line, std::vector<absl::string_view>& cells) {
    if (line < layout.header_line) return absl::OkStatus();
    if (header.empty()) {
      header = std::vector<std::string>(cells.begin(), cells.end());
      return handler.TakeHeader({line, cells, header});
    }
    if (IsComment(cells) || std::equal(cells.begin(), cells.end(), header.begin(), header.end())) {
      return absl::OkStatus();
    }
    if (cells.size() > header.size()) {
      return Invalid("line ", line, " has ", cells.size(), " cells, but the header has ",
                     header.size(), "; a cell that contains ",
                     Quote(absl::string_view(&layout.delimiter, 1)), " needs quotes");
    }
    cells.resize(header.size());
    return handler.TakeRow({line, cells, header, layout.DecimalMark()});
  };
  CsvSplitter splitter(layout.delimiter, visit);
  while (!text.empty()) {
    // The splitter checks the length of a row after each piece.
    const absl::string_view piece = text.substr(0, kChunkBytes);
    RETURN_IF_ERROR(splitter.Feed(piece));
    text.remove_prefix(piece.size());
    if (!text.empty()) continue;
    ASSIGN_OR_RETURN(text, file());
  }
  RETURN_IF_ERROR(splitter.Finish());
  if (header.empty()) return Invalid("the file is empty");
  return absl::OkStatus();
}

std::string ColumnKey(absl::string_view name) {
  std::string key = absl::AsciiStrToLower(name);
  std::erase_if(key, [](char c) { return !absl::ascii_isalnum(c) && c != '.'; });
  return key;
}

}  // namespace rlserve
