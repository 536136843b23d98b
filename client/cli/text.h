// Numbers and tables for people to read.
#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/string_view.h"

namespace rlserve::cli {

// 1,234,567
std::string Grouped(int64_t count);
// "1 step", "50,000 steps"
std::string Counted(int64_t count, absl::string_view noun);
// Five significant digits, or the whole part if that is longer.
std::string Rounded(double number);
// The fewest digits that read back as the same finite number. A whole number has no exponent.
std::string Exact(double number);
// "0.21 s", "3 min 05 s", "2 h 10 min"
std::string Elapsed(double seconds, int decimals = 2);
// A command line that a POSIX shell splits into `words`.
std::string ShellLine(const std::vector<std::string>& words);

// The width of the terminal on a file descriptor, or 0 if it is none.
int TerminalWidth(int descriptor);
// `text`, wrapped to the width of standard output, with a final newline.
std::string Paragraph(absl::string_view text, absl::string_view indent = "");

// Cells aligned in columns. The last cell of a row wraps to the width of standard output.
class Table {
 public:
  explicit Table(std::string indent = "") : indent_(std::move(indent)) {}

  void Add(std::vector<std::string> row) { rows_.push_back(std::move(row)); }
  std::string ToString() const;

 private:
  std::string indent_;
  std::vector<std::vector<std::string>> rows_;
};

}  // namespace rlserve::cli
