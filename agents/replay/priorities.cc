#include "agents/replay/priorities.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/archive.h"

namespace rlserve {

Priorities::Priorities(int32_t capacity, double exponent)
    : capacity_(capacity), exponent_(exponent) {
  for (int64_t covered = 1; covered < capacity * int64_t{kFanout}; covered *= kFanout) {
    levels_.emplace_back(kFanout);
  }
}

void Priorities::Store(size_t slot, float raised) {
  Node node = {raised, raised};
  for (std::vector<Node>& level : levels_) {
    const size_t first = slot / kFanout * kFanout;
    if (level.size() <= first) level.resize(first + kFanout);
    level[slot] = node;
    node = {};
    for (const Node& child : std::span(level).subspan(first, kFanout)) {
      node = {node.sum + child.sum, std::max(node.max, child.max)};
    }
    slot /= kFanout;
  }
}

void Priorities::Follow(int64_t begin, int64_t end) {
  const float highest = root().max > 0 ? static_cast<float>(root().max) : 1;
  for (; begin_ < begin; ++begin_) Store(begin_ % capacity_, 0);
  for (end_ = std::max(end_, begin); end_ < end; ++end_) Store(end_ % capacity_, highest);
}

void Priorities::Set(int64_t number, double priority) {
  using Limits = std::numeric_limits<float>;
  const double raised = exponent_ == 0.5 ? std::sqrt(priority) : std::pow(priority, exponent_);
  Store(number % capacity_,
        static_cast<float>(std::clamp<double>(raised, Limits::min(), Limits::max())));
}

size_t Priorities::Find(double point) const {
  size_t index = 0;
  for (size_t level = levels_.size() - 1; level-- > 0;) {
    const Node* const family = &levels_[level][index * kFanout];
    // Rounding may leave the point past the last child, so take the last that begins before it and
    // is not empty.
    size_t chosen = 0;
    double chosen_start = 0;
    double start = 0;
    for (size_t child = 0; child < kFanout; start += family[child++].sum) {
      const bool reached = (start <= point) & (family[child].sum > 0);
      chosen = reached ? child : chosen;
      chosen_start = std::max(chosen_start, start * reached);
    }
    point -= chosen_start;
    index = index * kFanout + chosen;
  }
  return index;
}

void Priorities::Draw(Random& random, double correction, std::span<int64_t> numbers,
                      std::span<float> weights) const {
  const double share = total() / static_cast<double>(numbers.size());
  const int64_t first_slot = begin_ % capacity_;
  for (size_t i = 0; i < numbers.size(); ++i) {
    const auto slot =
        static_cast<int64_t>(Find((static_cast<double>(i) + random.Uniform()) * share));
    numbers[i] = begin_ + slot - first_slot + (slot < first_slot ? capacity_ : 0);
    weights[i] = static_cast<float>(levels_.front()[slot].sum);
  }
  const float lowest = std::ranges::min(weights);
  for (float& weight : weights) weight = std::pow(lowest / weight, static_cast<float>(correction));
}

void Priorities::Serialize(Archive& archive) {
  std::vector<float> raised;
  for (int64_t number = begin_; number < end_; ++number) {
    raised.push_back(static_cast<float>(levels_.front()[number % capacity_].sum));
  }
  archive(begin_, raised);
  archive.Require(begin_ >= 0 && begin_ < int64_t{1} << 62 && std::ssize(raised) <= capacity_ &&
                      std::ranges::all_of(
                          raised, [](float x) { return x > 0 && std::isfinite(x); }),
                  "the priorities of replay");
  if (!archive.reading() || !archive.ok()) return;
  end_ = begin_;
  for (const float value : raised) Store(end_++ % capacity_, value);
}

}  // namespace rlserve
