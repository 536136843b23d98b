// What follows the question mark of a URL.
#pragma once

#include <map>
#include <string>
#include <type_traits>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "core/status.h"
#include "core/suggest.h"

namespace rlserve {

// An empty value is the same as none. Errors are INVALID_ARGUMENT.
struct Parameters {
  std::string Text(const std::string& name) const {
    const auto found = values.find(name);
    return found == values.end() ? "" : found->second;
  }

  // Parts between commas.
  std::vector<std::string> Texts(const std::string& name) const {
    return absl::StrSplit(Text(name), ',', absl::SkipEmpty());
  }

  template <class T>
  absl::StatusOr<T> Number(const std::string& name, T fallback, T low, T high) const {
    const std::string text = Text(name);
    return text.empty() ? fallback : Parse(name, text, low, high);
  }

  absl::StatusOr<std::vector<int>> Numbers(const std::string& name, int low, int high) const {
    std::vector<int> numbers;
    for (const std::string& text : Texts(name)) {
      ASSIGN_OR_RETURN(numbers.emplace_back(), Parse(name, text, low, high));
    }
    return numbers;
  }

  std::multimap<std::string, std::string> values;

 private:
  template <class T>
  static absl::StatusOr<T> Parse(const std::string& name, const std::string& text, T low, T high) {
    T number = 0;
    bool parsed = false;
    if constexpr (std::is_integral_v<T>) {
      parsed = absl::SimpleAtoi(text, &number);
    } else {
      parsed = absl::SimpleAtod(text, &number);
    }
    if (parsed && number >= low && number <= high) return number;
    return Invalid(name, " has ", Quote(text), ", but takes ", low, " to ", high);
  }
};

}  // namespace rlserve
