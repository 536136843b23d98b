#include "server/services/agents/log_columns.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "core/status.h"
#include "core/suggest.h"

namespace rlserve {
namespace {

constexpr double kLargest = std::numeric_limits<float>::max();

using Words = std::vector<std::string>;
// The column of each part of an element.
using Parts = std::map<Words, int>;

bool IsInWord(char c) { return absl::ascii_isalnum(c) || !absl::ascii_isascii(c); }

Words WordsOf(absl::string_view text) {
  Words words;
  for (char before = ' '; const char c : text) {
    if (IsInWord(c) && !IsInWord(before)) words.emplace_back();
    if (IsInWord(c)) words.back() += absl::ascii_tolower(c);
    before = c;
  }
  return words;
}

bool IsIndex(const std::string& word) { return std::ranges::all_of(word, absl::ascii_isdigit); }

// Those parts that begin with `prefix`: by their indices if that is all that follows, and otherwise
// from left to right.
std::vector<Words> InOrder(const Parts& parts, const Words& prefix) {
  std::vector<Words> found;
  bool indexed = true;
  for (const auto& [words, column] : parts) {
    if (std::ranges::mismatch(prefix, words).in1 != prefix.end()) continue;
    found.push_back(words);
    indexed &= std::all_of(words.begin() + std::ssize(prefix), words.end(), IsIndex);
  }
  const auto magnitude = [](const std::string& index) {
    return std::pair<size_t, absl::string_view>(index.size(), index);
  };
  std::ranges::sort(found, [&](const Words& a, const Words& b) {
    return indexed ? std::ranges::lexicographical_compare(a, b, {}, magnitude, magnitude)
                   : parts.at(a) < parts.at(b);
  });
  return found;
}

// The part that holds each number of the space; fewer if they do not fit it.
std::vector<Words> Arrange(Parts parts, const Space& space) {
  if (parts.size() != space.size()) return {};
  const std::span<const Space::Leaf> leaves = space.leaves();
  // Only keys say what a column means, so without any, the columns need not follow the leaves.
  if (std::ranges::none_of(leaves, [](const Space::Leaf& leaf) {
        return leaf.path.find('.') != std::string::npos;
      })) {
    return InOrder(parts, {});
  }
  // The longest first, so that the key `stock` does not claim the columns of `stock_limit`.
  std::vector<Space::Leaf> by_length(leaves.begin(), leaves.end());
  std::ranges::sort(by_length, std::greater(),
                    [](const Space::Leaf& leaf) { return WordsOf(leaf.path).size(); });
  std::vector<Words> arranged(space.size());
  for (const Space::Leaf& leaf : by_length) {
    const std::vector<Words> found = InOrder(parts, WordsOf(leaf.path));
    if (found.size() != leaf.size) return {};
    std::ranges::copy(found, arranged.begin() + leaf.offset);
    for (const Words& words : found) parts.erase(words);
  }
  return arranged;
}

}  // namespace

LogColumns::LogColumns(std::string name, Space space, std::span<const std::string> labels)
    : name_(std::move(name)), space_(std::move(space)), numbers_(space_.size()) {
  for (int number = 0; const std::string& label : labels) labels_[label] = number++;
}

std::optional<Words> LogColumns::PartOf(absl::string_view heading) const {
  for (const char letter : name_) {
    if (!IsInWord(letter)) continue;
    while (!heading.empty() && !IsInWord(heading[0])) heading.remove_prefix(1);
    if (heading.empty() || absl::ascii_tolower(heading[0]) != letter) return std::nullopt;
    heading.remove_prefix(1);
  }
  // `action_0` and `action.x` are parts of an action, but `action_name` and `actions` are not.
  Words words = WordsOf(heading);
  const bool is_part = words.empty() || heading[0] == '.' || IsIndex(words[0]);
  return is_part ? std::optional(std::move(words)) : std::nullopt;
}

absl::Status LogColumns::Bind(const CsvRow& header, const LogColumns* model) {
  Parts parts;
  for (int column = 0; column < header.cells.size(); ++column) {
    const std::optional<Words> words = PartOf(header.cells[column]);
    if (words && !parts.emplace(*words, column).second) {
      return Invalid("line ", header.line, ": two columns mean ", Quote(header.cells[column]));
    }
  }
  parts_ = Arrange(parts, space_);
  if (parts_.size() != space_.size()) {
    return Invalid("line ", header.line, ": ", space_.ToString(), " needs ", Expected(),
                   ", but the header has ", parts.empty() ? "none" : absl::StrCat(parts.size()),
                   parts.size() == space_.size() ? " with other keys" : "");
  }
  if (model != nullptr) parts_ = model->parts_;
  for (const Words& words : parts_) {
    if (!parts.contains(words)) {
      return Invalid(
          "line ", header.line, ": the header has no column ",
          Quote(absl::StrCat(name_, words.empty() ? "" : ".", absl::StrJoin(words, "."))));
    }
    columns_.push_back(parts.at(words));
  }
  return absl::OkStatus();
}

std::string LogColumns::Expected() const {
  std::vector<std::string> ranges;
  for (const Space::Leaf& leaf : space_.leaves()) {
    Words words = WordsOf(leaf.path);
    words.insert(words.begin(), name_);
    const std::string stem = absl::StrJoin(words, ".");
    ranges.push_back(leaf.size == 1 ? stem
                                    : absl::StrCat(stem, ".0 to ", stem, ".", leaf.size - 1));
  }
  return absl::StrCat(space_.size() == 1 ? "the column " : "the columns ",
                      absl::StrJoin(ranges, ", "));
}

bool LogColumns::AreEmpty(const CsvRow& row) const {
  return std::ranges::all_of(columns_, [&](int column) { return row.cells[column].empty(); });
}

absl::StatusOr<std::span<const double>> LogColumns::Read(const CsvRow& row) {
  for (const Space::Leaf& leaf : space_.leaves()) {
    for (int index = leaf.offset; index < leaf.offset + leaf.size; ++index) {
      // Most cells need none of ReadNumber's care.
      if (IsReal(leaf.dtype)) {
        const auto number = ParseNumber(row.cells[columns_[index]], row.decimal_mark);
        if (number.ok() && std::abs(number->value) <= kLargest) {
          numbers_[index] = number->value;
          continue;
        }
      }
      ASSIGN_OR_RETURN(numbers_[index], ReadNumber(row, index, leaf.dtype));
    }
  }
  return std::span<const double>(numbers_);
}

absl::StatusOr<double> LogColumns::ReadNumber(const CsvRow& row, int index, DType dtype) const {
  const int column = columns_[index];
  const absl::string_view cell = row.cells[column];
  const auto refuse = [&](const auto&... reason) {
    return Invalid("line ", row.line, ": ", row.header[column], " is ", Quote(cell), reason...);
  };
  if (!labels_.empty()) {
    if (const auto found = labels_.find(cell); found != labels_.end()) return found->second;
    std::vector<std::string> known;
    for (const auto& [label, number] : labels_) known.push_back(label);
    return refuse(", which the agent does not know", Suggest(cell, known));
  }
  const double low = space_.low()[index];
  const double high = space_.high()[index];
  const absl::StatusOr<WrittenNumber> number = row.Number(column);
  if (!number.ok()) {
    const absl::StatusOr<bool> flag = ParseFlag(cell);
    if (low != 0 || high != 1 || cell.empty() || !flag.ok()) return number.status();
    return *flag ? 1 : 0;
  }
  const double value = number->value;
  if (IsReal(dtype)) {
    if (std::abs(value) <= kLargest) return value;
    return refuse(", but must be at most ", kLargest, " in size");
  }
  // The largest 64-bit integers round up to a double that does not convert back.
  if (value == std::trunc(value) && value >= low && value <= high && value < 0x1p63) return value;
  return refuse(absl::StrFormat(", but must be a whole number from %.0f to %.0f", low, high));
}

}  // namespace rlserve
