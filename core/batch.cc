#include "core/batch.h"

#include <algorithm>

#include "core/archive.h"

namespace rlserve {

Batch::Batch(const Space& space, int rows) : space_(space) {
  for (const Space::Leaf& leaf : space.leaves()) {
    columns_.push_back({"", leaf.size * SizeOf(leaf.dtype)});
  }
  Resize(rows);
}

void Batch::Read(int row, std::span<double> numbers) const {
  for (int index = 0; const Space::Leaf& part : space_.leaves()) {
    VisitDType(part.dtype, [&]<class T>(T) {
      const T* source = leaf<T>(index++).data() + static_cast<size_t>(row) * part.size;
      for (int i = 0; i < part.size; ++i) numbers[part.offset + i] = static_cast<double>(source[i]);
    });
  }
}

void Batch::Write(int row, std::span<const double> numbers) {
  for (int index = 0; const Space::Leaf& part : space_.leaves()) {
    VisitDType(part.dtype, [&]<class T>(T) {
      T* target = leaf<T>(index++).data() + static_cast<size_t>(row) * part.size;
      for (int i = 0; i < part.size; ++i) target[i] = static_cast<T>(numbers[part.offset + i]);
    });
  }
}

void Batch::Serialize(Archive& archive) {
  archive(rows_);
  bool whole = rows_ >= 0;
  for (Column& column : columns_) {
    archive(column.bytes);
    whole = whole && column.bytes.size() == rows_ * column.stride;
  }
  archive.Require(whole, "the size of a batch");
  if (!whole) Resize(0);
  const auto is_real = [](const Space::Leaf& part) { return IsReal(part.dtype); };
  if (!archive.reading() || std::ranges::all_of(space_.leaves(), is_real)) return;

  // Zero passes, since it fills the rows that were never written.
  std::vector<double> numbers(space_.size());
  for (int row = 0; row < rows_; ++row) {
    Read(row, numbers);
    for (const Space::Leaf& part : space_.leaves()) {
      for (int i = part.offset; i < part.offset + part.size && !IsReal(part.dtype); ++i) {
        const bool inside = space_.low()[i] <= numbers[i] && numbers[i] <= space_.high()[i];
        archive.Require(inside || numbers[i] == 0, "an element of a space");
      }
    }
  }
}

void Masks::Serialize(Archive& archive) {
  archive(width, legal);
  archive.Require(legal.empty() || (width > 0 && legal.size() % width == 0), "the size of a mask");
}

}  // namespace rlserve
