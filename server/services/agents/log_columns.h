// The columns of a CSV file that together hold an element of a space.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/batch.h"
#include "core/csv.h"

namespace rlserve {

// A lone number has the column `observation`, an array `observation.0`, `observation.1` and so on,
// and a leaf of a dict or tuple its key or index first, as in `observation.stock.0`. The numbers of
// an array may have names instead, and then come in the order of the file.
class LogColumns {
 public:
  // With `labels`, the space is Discrete and cells hold those in place of its numbers.
  LogColumns(std::string name, Space space, std::span<const std::string> labels = {});

  // Whether a column with this heading is one of these.
  bool Claims(absl::string_view heading) const { return PartOf(heading).has_value(); }

  // Finds the columns. Those with names follow the order of `model`, if given, and must match it.
  absl::Status Bind(const CsvRow& header, const LogColumns* model = nullptr);
  bool bound() const { return !columns_.empty(); }

  bool AreEmpty(const CsvRow& row) const;
  // The element in a row, which is valid until the next call.
  absl::StatusOr<std::span<const double>> Read(const CsvRow& row);

 private:
  // What follows the name in a heading, as words in lower case; nothing if it has another name.
  std::optional<std::vector<std::string>> PartOf(absl::string_view heading) const;
  absl::StatusOr<double> ReadNumber(const CsvRow& row, int index, DType dtype) const;
  // The headings that would do.
  std::string Expected() const;

  std::string name_;
  Space space_;
  std::map<std::string, int, std::less<>> labels_;
  // For each number of the space.
  std::vector<int> columns_;
  std::vector<std::vector<std::string>> parts_;
  std::vector<double> numbers_;
};

}  // namespace rlserve
