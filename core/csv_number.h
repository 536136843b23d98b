// Numbers and flags as people and spreadsheets write them.
#pragma once

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace rlserve {

struct WrittenNumber {
  double value = 0;  // Finite.
  int decimals = 0;  // The place to which it may have been rounded; 0 for a fraction.
};

// The decimal mark, '.' or ',', if `text` can be read only one way and has one; otherwise 0.
char DecimalMarkOf(absl::string_view text);

// Reads such forms as 1e-3, 0,25, 1 234.5, 25%, 1/4, $5 and (5). `decimal_mark` settles 1,234 and
// 1.234, which are errors if it is 0. An error's message continues "X is 'text', ".
absl::StatusOr<WrittenNumber> ParseNumber(absl::string_view text, char decimal_mark);

// Reads true, yes, 1 and their opposites in any letter case. Empty text is false.
absl::StatusOr<bool> ParseFlag(absl::string_view text);

}  // namespace rlserve
