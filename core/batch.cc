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
  if (!archive.reading()) return;

  for (int index = 0; const Space::Leaf& part : space_.leaves()) {
    VisitDType(part.dtype, [&]<class T>(T) {
      const std::span<const T> numbers = leaf<T>(index++);
      if (IsReal(part.dtype)) return;
      const std::span<const double> low = space_.low().subspan(part.offset);
      const std::span<const double> high = space_.high().subspan(part.offset);
      bool inside = true;
      for (size_t first = 0; first < numbers.size(); first += part.size) {
        for (int i = 0; i < part.size; ++i) {
          // Zero passes, since it fills the rows that were never written.
          const auto number = static_cast<double>(numbers[first + i]);
          inside &= (low[i] <= number && number <= high[i]) || number == 0;
        }
      }
      archive.Require(inside, "an element of a space");
    });
  }
}

void Masks::Serialize(Archive& archive) {
  archive(width, legal);
  archive.Require(legal.empty() || (width > 0 && legal.size() % width == 0), "the size of a mask");
}

}  // namespace rlserve
