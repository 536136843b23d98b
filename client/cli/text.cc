#include "client/cli/text.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"

namespace rlserve::cli {
namespace {

constexpr int kWidestText = 100;
constexpr int kNarrowestText = 30;

// Counts UTF-8 characters.
int Width(absl::string_view text) {
  return static_cast<int>(std::ranges::count_if(text, [](char c) { return (c & 0xC0) != 0x80; }));
}

// Appends `text`, which begins at `column`, and lines its later lines up under the first. Nothing
// is wrapped in a file or a pipe, so that grep finds whole rows.
void AppendWrapped(absl::string_view text, int column, int width, std::string& out) {
  const int room = width - column;
  if (room < kNarrowestText || Width(text) <= room) return absl::StrAppend(&out, text);
  int used = 0;
  for (const absl::string_view word : absl::StrSplit(text, ' ', absl::SkipEmpty())) {
    if (used > 0 && used + 1 + Width(word) > room) {
      absl::StrAppend(&out, "\n", std::string(column, ' '));
      used = 0;
    }
    absl::StrAppend(&out, used > 0 ? " " : "", word);
    used += (used > 0) + Width(word);
  }
}

}  // namespace

std::string Grouped(int64_t count) {
  std::string text = absl::StrCat(count);
  for (int end = static_cast<int>(text.size()) - 3; end > (count < 0); end -= 3) {
    text.insert(end, ",");
  }
  return text;
}

std::string Counted(int64_t count, absl::string_view noun) {
  return absl::StrCat(Grouped(count), " ", noun, count == 1 ? "" : "s");
}

std::string Rounded(double number) {
  if (std::abs(number) >= 1e4 && std::abs(number) < 1e15) return Grouped(std::llround(number));
  return absl::StrFormat("%.5g", number + 0.0);  // Adding zero turns -0 into 0.
}

std::string Exact(double number) {
  if (std::abs(number) <= 0x1p53 && number == std::floor(number)) {
    return absl::StrCat(static_cast<int64_t>(number));
  }
  char text[32];
  return {text, std::to_chars(text, std::end(text), number, std::chars_format::general).ptr};
}

std::string Elapsed(double seconds, int decimals) {
  if (seconds < 59.5) return absl::StrFormat("%.*f s", seconds < 10 ? decimals : 0, seconds);
  const int64_t whole = std::llround(std::min(seconds, 1e12));
  if (whole < 3600) return absl::StrFormat("%d min %02d s", whole / 60, whole % 60);
  return absl::StrFormat("%d h %02d min", whole / 3600, whole / 60 % 60);
}

std::string ShellLine(const std::vector<std::string>& words) {
  const auto is_plain = [](char c) {
    return absl::ascii_isalnum(c) || absl::StrContains("-_./:=,+@", c);
  };
  return absl::StrJoin(words, " ", [&](std::string* line, const std::string& word) {
    if (!word.empty() && std::ranges::all_of(word, is_plain)) return absl::StrAppend(line, word);
    absl::StrAppend(line, "'", absl::StrReplaceAll(word, {{"'", R"('\'')"}}), "'");
  });
}

int TerminalWidth(int descriptor) {
  winsize size{};
  if (ioctl(descriptor, TIOCGWINSZ, &size) != 0) return 0;
  return size.ws_col > 0 ? size.ws_col : 80;
}

std::string Paragraph(absl::string_view text, absl::string_view indent) {
  const int terminal = TerminalWidth(STDOUT_FILENO);
  std::string out(indent);
  AppendWrapped(text, Width(indent), terminal > 0 ? std::min(terminal, kWidestText) : kWidestText,
                out);
  return out + "\n";
}

std::string Table::ToString() const {
  std::vector<int> widths;
  for (const auto& row : rows_) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i + 1 < row.size(); ++i) widths[i] = std::max(widths[i], Width(row[i]));
  }
  const int terminal = TerminalWidth(STDOUT_FILENO);
  std::string out;
  for (const auto& row : rows_) {
    std::string line = indent_;
    for (size_t i = 0; i + 1 < row.size(); ++i) {
      absl::StrAppend(&line, row[i], std::string(widths[i] - Width(row[i]) + 2, ' '));
    }
    if (!row.empty()) AppendWrapped(row.back(), Width(line), terminal, line);
    absl::StrAppend(&out, absl::StripTrailingAsciiWhitespace(line), "\n");
  }
  return out;
}

}  // namespace rlserve::cli
