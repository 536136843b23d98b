#include "agents/transitions.h"

#include <algorithm>

#include "core/archive.h"

namespace rlserve {
namespace {

// Calls `visit` with a pointer to each column.
template <class Visit>
void ForEachColumn(Visit visit) {
  using T = Transitions;
  [&](auto... columns) { (visit(columns), ...); }(
      &T::observations, &T::actions, &T::rewards, &T::next_observations, &T::terminated,
      &T::truncated, &T::masks, &T::next_masks, &T::next_actions, &T::behavior_probabilities,
      &T::lanes);
}

}  // namespace

void AppendRows(const Batch& source, int begin, int end, Batch& target) {
  if (source.empty()) return;
  for (int index = 0; const Space::Leaf& leaf : source.space().leaves()) {
    const size_t stride = leaf.size * SizeOf(leaf.dtype);
    target.storage(index).append(source.storage(index), begin * stride, (end - begin) * stride);
    ++index;
  }
  target.Resize(target.rows() + end - begin);
}

void AppendRows(const Masks& source, int begin, int end, Masks& target) {
  if (source.empty() || begin == end) return;
  target.width = source.width;
  const uint8_t* const first = source.row(begin).data();
  target.legal.insert(target.legal.end(), first,
                      first + static_cast<size_t>(end - begin) * source.width);
}

Transitions Transitions::Slice(int begin, int end) const {
  Transitions slice({observations.space(), actions.space()});
  ForEachColumn([&](auto column) { AppendRows(this->*column, begin, end, slice.*column); });
  return slice;
}

void Transitions::Clear() {
  ForEachColumn([&](auto column) { (this->*column).clear(); });
}

bool Transitions::IsWhole() const {
  const size_t count = rewards.size();
  const auto absent_or_whole = [&](size_t size) { return size == 0 || size == count; };
  const auto whole = [&](const Masks& column, bool may_end) {
    if (column.empty()) return true;
    if (column.width != actions.space().mask_width() || column.legal.size() != count * column.width)
      return false;
    for (int row = 0; row < count; ++row) {
      const bool stuck = std::ranges::count(column.row(row), 0) == column.width;
      if (stuck && !(may_end && terminated[row])) return false;
    }
    return true;
  };
  return observations.rows() == count && actions.rows() == count &&
         next_observations.rows() == count && terminated.size() == count &&
         truncated.size() == count && whole(masks, false) && whole(next_masks, true) &&
         absent_or_whole(next_actions.rows()) && absent_or_whole(behavior_probabilities.size()) &&
         absent_or_whole(lanes.size());
}

void Transitions::Serialize(Archive& archive) {
  ForEachColumn([&](auto column) { archive(this->*column); });
}

}  // namespace rlserve
