#include "core/lane_memory.h"

#include <algorithm>
#include <cmath>

#include "core/archive.h"

namespace rlserve {

Query LaneMemory::Recall(const Query& query, std::span<const int32_t> lanes) {
  if (size_ == 0) return query;
  recalled_.clear();
  for (int row = 0; row < query.observations.rows(); ++row) {
    if (!query.starts.empty() && query.starts[row]) {
      recalled_.resize(recalled_.size() + size_);
    } else {
      const std::span<const float> memory = Of(lanes.empty() ? row : lanes[row]);
      recalled_.insert(recalled_.end(), memory.begin(), memory.end());
    }
  }
  Query recalling = query;
  recalling.memory = recalled_;
  return recalling;
}

void LaneMemory::Keep(const Decisions& decisions, std::span<const int32_t> lanes) {
  if (size_ == 0) return;
  for (int row = 0; row < decisions.actions.rows(); ++row) {
    std::copy_n(&decisions.memory[static_cast<size_t>(row) * size_], size_,
                Of(lanes.empty() ? row : lanes[row]).begin());
  }
}

std::span<float> LaneMemory::Of(int lane) {
  const size_t first = static_cast<size_t>(lane) * size_;
  if (lanes_.size() < first + size_) lanes_.resize(first + size_);
  return std::span(lanes_).subspan(first, size_);
}

void LaneMemory::Forget(int lane) {
  if (static_cast<size_t>(lane) * size_ < lanes_.size()) std::ranges::fill(Of(lane), 0);
}

void LaneMemory::Serialize(Archive& archive) {
  if (size_ == 0) return;
  archive(lanes_);
  archive.Require(lanes_.size() % size_ == 0 &&
                      std::ranges::all_of(lanes_, [](float it) { return std::isfinite(it); }),
                  "a lane's memory");
}

}  // namespace rlserve
