// A fuzzer's input, read as a series of decisions.
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string>

#include "absl/strings/string_view.h"

namespace rlserve::fuzz {

// Past the end of the bytes, every choice is the first.
class Choices {
 public:
  explicit Choices(absl::string_view bytes) : bytes_(bytes) {}

  // `count` is at least 1.
  size_t Below(size_t count) {
    size_t number = 0;
    for (size_t left = count - 1; left > 0; left >>= 8) {
      number = number << 8 | static_cast<uint8_t>(Bytes(1)[0]);
    }
    return number % count;
  }

  template <class Range>
  auto& From(Range& range) {
    return range[Below(range.size())];
  }
  template <class T>
  T Of(std::initializer_list<T> values) {
    return values.begin()[Below(values.size())];
  }

  std::string Bytes(size_t count) {
    std::string taken(bytes_.substr(0, count));
    bytes_.remove_prefix(taken.size());
    taken.resize(count);
    return taken;
  }

 private:
  absl::string_view bytes_;
};

}  // namespace rlserve::fuzz
