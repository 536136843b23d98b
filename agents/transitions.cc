#include "agents/transitions.h"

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

void Transitions::Serialize(Archive& archive) {
  ForEachColumn([&](auto column) { archive(this->*column); });
}

}  // namespace rlserve
