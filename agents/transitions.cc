#include "agents/transitions.h"

#include <algorithm>

#include "core/archive.h"

namespace rlserve {
namespace {

template <class Rows>
void CopyRows(const Rows& source, int begin, int end, Rows& target) {
  for (int row = begin; row < end && !source.empty(); ++row) target.Append(source, row);
}

template <class T>
void CopyRows(const std::vector<T>& source, int begin, int end, std::vector<T>& target) {
  if (!source.empty()) target.insert(target.end(), source.begin() + begin, source.begin() + end);
}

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

Transitions Transitions::Slice(int begin, int end) const {
  Transitions slice({observations.space(), actions.space()});
  ForEachColumn([&](auto column) { CopyRows(this->*column, begin, end, slice.*column); });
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
