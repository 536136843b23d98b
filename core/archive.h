// Saving and restoring state.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"

namespace rlserve {

static_assert(std::endian::native == std::endian::little,
              "stored and sent bytes are little-endian");

// Writes values to bytes or reads them back, so that one method lists a type's state for both:
//
//   void Serialize(Archive& archive) { archive(count_, std::span(weights_), random_); }
//
// It takes numbers, enums, strings, types with such a method, and pairs, arrays, optionals, maps,
// vectors and deques of these. A vector takes the stored length, whereas a span insists on its own.
//
// Reading never passes the end of the bytes, nor makes more elements than there are bytes left.
// After a failure it leaves values as they are, and the object being read must be discarded.
class Archive {
 public:
  // Writes.
  Archive() = default;
  // Reads `bytes`, which must outlive it.
  explicit Archive(absl::string_view bytes) : reading_(true), input_(bytes) {}

  bool reading() const { return reading_; }
  bool ok() const { return failure_.empty(); }

  template <class... Values>
  void operator()(Values&&... values) {
    (Transfer(values), ...);
  }

  // Fails unless what was just read makes sense. `what` names it.
  void Require(bool valid, absl::string_view what);

  // After writing: the bytes.
  std::string Take() { return std::move(output_); }
  // After reading: DATA_LOSS if anything failed or bytes are left over.
  absl::Status Finish() const;

 private:
  template <class T>
  static constexpr bool kIsPlain =
      (std::is_arithmetic_v<T> || std::is_enum_v<T>) && !std::is_same_v<T, bool>;

  void Bytes(void* data, size_t size);
  // Transfers a length, and returns the one to use.
  size_t Length(size_t length, size_t element_bytes);

  template <class T>
  void Transfer(T& value) {
    if constexpr (kIsPlain<T>) {
      Bytes(&value, sizeof value);
    } else {
      value.Serialize(*this);
    }
  }
  void Transfer(bool& value);
  void Transfer(std::string& text) { Resizable(text); }
  template <class T, class Allocator>
  void Transfer(std::vector<T, Allocator>& values) {
    Resizable(values);
  }
  template <class T>
  void Transfer(std::deque<T>& values) {
    Resizable(values);
  }
  template <class T>
  void Transfer(std::span<T>& values) {
    Require(Length(values.size(), 1) == values.size(), "the length of an array");
    Elements(values);
  }
  template <class T, size_t N>
  void Transfer(std::array<T, N>& values) {
    Elements(values);
  }
  template <class First, class Second>
  void Transfer(std::pair<First, Second>& pair) {
    (*this)(pair.first, pair.second);
  }
  template <class T>
  void Transfer(std::optional<T>& value) {
    bool present = value.has_value();
    Transfer(present);
    if (!present) return value.reset();
    Transfer(value ? *value : value.emplace());
  }

  template <class Key, class T>
  void Transfer(std::map<Key, T>& map) {
    std::vector<std::pair<Key, T>> entries(map.begin(), map.end());
    Transfer(entries);
    if (reading_) map = {entries.begin(), entries.end()};
  }

  template <class Range>
  void Resizable(Range& values) {
    using T = typename Range::value_type;
    values.resize(Length(values.size(), kIsPlain<T> ? sizeof(T) : 1));
    Elements(values);
  }
  template <class Range>
  void Elements(Range& values) {
    using T = typename Range::value_type;
    if constexpr (kIsPlain<T> && requires { values.data(); }) {
      Bytes(values.data(), values.size() * sizeof(T));
    } else {
      for (T& value : values) Transfer(value);
    }
  }

  bool reading_ = false;
  absl::string_view input_;
  std::string output_;
  std::string failure_;
};

template <class T>
std::string SaveToBytes(T& value) {
  Archive archive;
  archive(value);
  return archive.Take();
}

template <class T>
absl::Status LoadFromBytes(absl::string_view bytes, T& value) {
  Archive archive(bytes);
  archive(value);
  return archive.Finish();
}

}  // namespace rlserve
