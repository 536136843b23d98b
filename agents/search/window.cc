#include "agents/search/window.h"

#include <algorithm>
#include <utility>

#include "core/archive.h"

namespace rlserve {

void Window::Add(GameRecord record) {
  record.policies.shrink_to_fit();
  record.values.shrink_to_fit();
  Append({total_positions(), std::move(record)});
}

void Window::Append(Entry entry) {
  games_.push_back(std::move(entry));
  ++end_;
  const auto share = static_cast<int64_t>(options_.share * static_cast<double>(total_positions()));
  const int64_t wanted = std::min(std::max(share, options_.min_positions), options_.max_positions);
  while (positions() - games_.front().record.positions() >= wanted) games_.pop_front();
}

Window::Draw Window::Sample(Random& random) const {
  const int64_t position = games_.front().first_position + random.Below(positions());
  const Entry& entry = *--std::ranges::upper_bound(games_, position, {}, &Entry::first_position);
  return {entry.record, static_cast<int>(position - entry.first_position)};
}

void Window::SerializeRecords(int64_t from, int64_t to, Archive& archive) {
  if (!archive.reading()) {
    for (int64_t number = from; number < to; ++number) {
      Entry& entry = games_[number - begin()];
      archive(entry.first_position, entry.record);
    }
    return;
  }
  if (games_.empty()) end_ = from;
  while (end_ < to) {
    Entry entry;
    archive(entry.first_position, entry.record);
    // Copies of other games stand in for a segment that was lost, and may have other lengths.
    if (!games_.empty()) entry.first_position = total_positions();
    archive.Require(entry.first_position >= 0 && entry.first_position < INT64_MAX / 2 &&
                        CheckRecord(game_, entry.record).ok(),
                    "a game");
    if (!archive.ok()) return;
    Append(std::move(entry));
  }
}

}  // namespace rlserve
