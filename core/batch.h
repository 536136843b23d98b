// Rows of observations, actions and masks.
#pragma once

#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <vector>

#include "core/space.h"

namespace rlserve {

class Archive;

// One bool per row, as 0 or 1.
using Flags = std::vector<uint8_t>;

// Elements of a space, a row each, stored as on the wire: one column per leaf, in the leaf's type.
// Shrinking keeps the memory, so a batch that is reused stops allocating.
class Batch {
 public:
  Batch() = default;
  // New rows are zero.
  explicit Batch(const Space& space, int rows = 0);

  const Space& space() const { return space_; }
  int rows() const { return rows_; }
  bool empty() const { return rows_ == 0; }
  void clear() { Resize(0); }
  // Keeps the first rows.
  void Resize(int rows) {
    rows_ = rows;
    for (Column& column : columns_) {
      if (column.bytes.size() != rows * column.stride) column.bytes.resize(rows * column.stride);
    }
  }

  // All rows of a leaf, whose type T must be.
  template <class T>
  std::span<T> leaf(int index = 0) {
    std::string& bytes = columns_[index].bytes;
    return {reinterpret_cast<T*>(bytes.data()), bytes.size() / sizeof(T)};
  }
  template <class T>
  std::span<const T> leaf(int index = 0) const {
    const std::string& bytes = columns_[index].bytes;
    return {reinterpret_cast<const T*>(bytes.data()), bytes.size() / sizeof(T)};
  }
  // A leaf's memory, to swap with a message's instead of copying. Call Resize afterwards.
  std::string& storage(int index) { return columns_[index].bytes; }
  const std::string& storage(int index) const { return columns_[index].bytes; }

  // A row as `space().size()` numbers, whatever the types of its leaves.
  void Read(int row, std::span<double> numbers) const;
  void Write(int row, std::span<const double> numbers);

  // `source` must be of the same space.
  void CopyRow(int row, const Batch& source, int source_row) {
    for (size_t i = 0; i < columns_.size(); ++i) {
      const size_t stride = columns_[i].stride;
      std::memmove(columns_[i].bytes.data() + row * stride,
                   source.columns_[i].bytes.data() + source_row * stride, stride);
    }
  }
  void Append(const Batch& source, int source_row) {
    Resize(rows_ + 1);
    CopyRow(rows_ - 1, source, source_row);
  }

  // The space is not saved: read into a batch of the same one. Checks the range of integers.
  void Serialize(Archive& archive);

 private:
  struct Column {
    std::string bytes;
    size_t stride;
  };

  Space space_;
  int rows_ = 0;
  std::vector<Column> columns_;
};

// Which actions are legal: `width` flags per row, laid out as Space::mask_width says. Having no
// flags means that everything is.
struct Masks {
  int width = 0;
  Flags legal;

  bool empty() const { return legal.empty(); }
  void clear() { legal.clear(); }
  // Empty if everything is legal.
  std::span<const uint8_t> row(int index) const {
    if (empty()) return {};
    return {legal.data() + static_cast<size_t>(index) * width, static_cast<size_t>(width)};
  }
  std::span<uint8_t> mutable_row(int index) {
    if (empty()) return {};
    return {legal.data() + static_cast<size_t>(index) * width, static_cast<size_t>(width)};
  }
  void Append(const Masks& source, int source_row) {
    const std::span<const uint8_t> flags = source.row(source_row);
    width = source.width;
    legal.insert(legal.end(), flags.begin(), flags.end());
  }
  void Serialize(Archive& archive);
};

// Calls `visit(number, flags)` for each number of an action that has choices, with its part of
// `mask`.
template <class Visit>
void ForEachChoice(const Space& action_space, std::span<const uint8_t> mask, Visit visit) {
  for (const Space::Leaf& leaf : action_space.leaves()) {
    if (leaf.kind == Space::Kind::kBox) continue;
    for (int i = leaf.offset; i < leaf.offset + leaf.size; ++i) {
      const auto count = static_cast<size_t>(action_space.high()[i] - action_space.low()[i]) + 1;
      visit(i, mask.first(count));
      mask = mask.subspan(count);
    }
  }
}

}  // namespace rlserve
