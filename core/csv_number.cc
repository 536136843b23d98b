#include "core/csv_number.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "core/status.h"

namespace rlserve {
namespace {

constexpr size_t kNowhere = absl::string_view::npos;

absl::Status NotANumber() { return Invalid("which is not a finite number"); }

// The commonest form: up to 15 digits, perhaps with a minus and a point. The digits and the power
// of ten are both exact, so their quotient is rounded correctly (Clinger, 1990).
inline std::optional<WrittenNumber> ParseShort(absl::string_view text) {
  static constexpr std::array kPowers = {1e0, 1e1, 1e2,  1e3,  1e4,  1e5,  1e6, 1e7,
                                         1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14};
  const bool negative = !text.empty() && text[0] == '-';
  text.remove_prefix(negative);
  if (text.size() > kPowers.size()) return {};
  int64_t digits = 0;
  size_t point = kNowhere;
  for (size_t i = 0; i < text.size(); ++i) {
    if (absl::ascii_isdigit(text[i])) {
      digits = 10 * digits + (text[i] - '0');
    } else if (text[i] != '.' || std::exchange(point, i) != kNowhere) {
      return {};
    }
  }
  if (text.size() == (point == kNowhere ? 0 : 1)) return {};
  const int decimals = point == kNowhere ? 0 : static_cast<int>(text.size() - point) - 1;
  const double size = static_cast<double>(digits) / kPowers[decimals];
  return WrittenNumber{negative ? -size : size, decimals};
}

// The form that programs write.
std::optional<WrittenNumber> ParsePlain(absl::string_view text) {
  if (const std::optional<WrittenNumber> number = ParseShort(text)) return number;
  WrittenNumber number;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number.value);
  if (error != std::errc() || end != text.end() || !std::isfinite(number.value)) return {};
  const auto exponent = std::ranges::find_if(text, [](char c) { return c == 'e' || c == 'E'; });
  const auto point = std::find(text.begin(), exponent, '.');
  if (point != exponent) number.decimals = static_cast<int>(exponent - point) - 1;
  if (int16_t power = 0; exponent != end && std::from_chars(exponent + 1, end, power).ptr == end) {
    number.decimals -= power;
  }
  return number;
}

// Whether `digits` is like 1,234 or 12,345,678, with `separator` between its groups.
bool IsGrouped(absl::string_view digits, char separator) {
  const size_t first = digits.find(separator);
  if (first == 0 || first > 3 || digits[0] == '0' || (digits.size() - first) % 4 != 0) return false;
  for (size_t i = 0; i < digits.size(); ++i) {
    const bool between = i >= first && (i - first) % 4 == 0;
    if (between ? digits[i] != separator : !absl::ascii_isdigit(digits[i])) return false;
  }
  return true;
}

// From the first digit or mark to the last digit.
absl::string_view Digits(absl::string_view text) {
  text.remove_prefix(std::min(text.find_first_of("0123456789.,"), text.size()));
  return text.substr(0, text.find_last_of("0123456789") + 1);
}

// `text` is digits, separators and perhaps an exponent.
absl::StatusOr<WrittenNumber> ParseSeparated(absl::string_view text, char decimal_mark) {
  char mark = DecimalMarkOf(text);
  if (const size_t last = text.find_last_of(".,"); mark == 0 && text.find_first_of(".,") == last) {
    if (last != kNowhere && decimal_mark == 0) {
      return Invalid("in which '", text.substr(last, 1),
                     "' may mark decimals or thousands; add a decimal place or remove the mark");
    }
    mark = decimal_mark;
  }
  const absl::string_view whole = text.substr(0, text.rfind(mark));
  std::string plain(text);
  if (whole.size() < text.size()) plain[whole.size()] = '.';
  if (const size_t first = whole.find_first_of("., '"); first != kNowhere) {
    if (!IsGrouped(whole, whole[first])) return NotANumber();
    plain.replace(0, whole.size(), absl::StrReplaceAll(whole, {{whole.substr(first, 1), ""}}));
  }
  const std::optional<WrittenNumber> number = ParsePlain(plain);
  if (!number || plain[0] == '-') return NotANumber();
  return *number;
}

absl::StatusOr<WrittenNumber> ParseDecorated(absl::string_view text, char decimal_mark) {
  const auto strip = [&](absl::string_view prefix, absl::string_view suffix) {
    if (!absl::StartsWith(text, prefix) || !absl::EndsWith(text, suffix)) return false;
    text = absl::StripAsciiWhitespace(absl::StripSuffix(absl::StripPrefix(text, prefix), suffix));
    return true;
  };
  strip("", "");
  const bool currency_first = strip("$", "");
  const bool negative = strip("-", "") || strip("(", ")");
  if (!negative) strip("+", "");
  const bool currency = currency_first || strip("$", "") || strip("", "$");
  const bool percent = !currency && strip("", "%");
  ASSIGN_OR_RETURN(WrittenNumber number, ParseSeparated(text, decimal_mark));
  if (percent) number = {number.value / 100, number.decimals + 2};
  if (negative) number.value = -number.value;
  return number;
}

// Any form but the plain one.
absl::StatusOr<WrittenNumber> ParseWritten(absl::string_view text, char decimal_mark) {
  const std::string ascii = absl::StrReplaceAll(text, {{"\u2212", "-"},
                                                       {"\u00a0", " "},
                                                       {"\u202f", " "},
                                                       {"\u2019", "'"},
                                                       {"\u20ac", "$"},
                                                       {"\u00a3", "$"}});
  const std::vector<absl::string_view> parts = absl::StrSplit(ascii, absl::MaxSplits('/', 1));
  ASSIGN_OR_RETURN(const WrittenNumber number, ParseDecorated(parts[0], decimal_mark));
  if (parts.size() == 1) return number;
  // In "1 100/300", the space does not group thousands.
  if (absl::StrContains(absl::StripAsciiWhitespace(parts[0]), ' ')) return NotANumber();
  ASSIGN_OR_RETURN(const WrittenNumber denominator, ParseDecorated(parts[1], decimal_mark));
  const double quotient = number.value / denominator.value;
  if (!std::isfinite(quotient)) return NotANumber();
  return WrittenNumber{quotient};
}

}  // namespace

char DecimalMarkOf(absl::string_view text) {
  const absl::string_view digits = Digits(text);
  const size_t last = digits.find_last_of(".,");
  return last == kNowhere || IsGrouped(digits, digits[last]) ? '\0' : digits[last];
}

absl::StatusOr<WrittenNumber> ParseNumber(absl::string_view text, char decimal_mark) {
  if (const std::optional<WrittenNumber> number = ParsePlain(text);
      number && (decimal_mark == '.' || number->decimals != 3)) {
    return *number;
  }
  return ParseWritten(text, decimal_mark);
}

absl::StatusOr<bool> ParseFlag(absl::string_view text) {
  if (text == "0" || text == "1") return text == "1";
  if (bool flag = false; text.empty() || absl::SimpleAtob(text, &flag)) return flag;
  // A spreadsheet saves TRUE and FALSE in its own language.
  for (const char* word : {"wahr", "vrai", "verdadero", "verdadeiro", "vero", "waar"}) {
    if (absl::EqualsIgnoreCase(text, word)) return true;
  }
  for (const char* word : {"falsch", "faux", "falso", "onwaar"}) {
    if (absl::EqualsIgnoreCase(text, word)) return false;
  }
  const absl::StatusOr<WrittenNumber> number = ParseNumber(text, 0);
  if (number.ok() && (number->value == 0 || number->value == 1)) return number->value == 1;
  return Invalid("but must be true or false, yes or no, or 1 or 0");
}

}  // namespace rlserve
