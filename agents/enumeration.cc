#include "agents/enumeration.h"

#include <algorithm>

#include "absl/container/inlined_vector.h"
#include "core/status.h"

namespace rlserve {
namespace {

using Numbers = absl::InlinedVector<double, 32>;

}  // namespace

absl::StatusOr<Enumeration> Enumeration::Of(const Space& space, int64_t limit,
                                            absl::string_view what) {
  if (std::ranges::any_of(space.leaves(), IsReal, &Space::Leaf::dtype)) {
    return Invalid("it needs discrete ", what, ", but they are ", space.ToString());
  }
  if (space.Count() > static_cast<double>(limit)) {
    return TooLarge("it takes at most ", limit, " different ", what, ", but ", space.ToString(),
                    " has ", space.Count());
  }
  return Enumeration(space, static_cast<int64_t>(space.Count()));
}

Enumeration::Enumeration(const Space& space, int64_t count)
    : space_(space),
      count_(count),
      plain_(space.kind() == Space::Kind::kDiscrete),
      first_(plain_ ? static_cast<int64_t>(space.low()[0]) : 0) {}

int64_t Enumeration::Choices(int number) const {
  return static_cast<int64_t>(space_.high()[number] - space_.low()[number]) + 1;
}

int64_t Enumeration::CompoundIndex(const Batch& batch, int row) const {
  Numbers numbers(space_.size());
  batch.Read(row, {numbers.data(), numbers.size()});
  int64_t index = 0;
  for (int i = 0; i < space_.size(); ++i) {
    index = index * Choices(i) + static_cast<int64_t>(numbers[i] - space_.low()[i]);
  }
  return index;
}

void Enumeration::WriteCompound(int64_t index, Batch& batch, int row) const {
  Numbers numbers(space_.size());
  for (int i = space_.size(); i-- > 0; index /= Choices(i)) {
    numbers[i] = space_.low()[i] + static_cast<double>(index % Choices(i));
  }
  batch.Write(row, {numbers.data(), numbers.size()});
}

std::span<const uint8_t> Enumeration::CompoundLegal(std::span<const uint8_t> mask,
                                                    Flags& scratch) const {
  scratch.assign(count_, 1);
  int64_t stride = count_;
  int counted = 0;
  ForEachChoice(space_, mask, [&](int number, std::span<const uint8_t> legal) {
    while (counted <= number) stride /= Choices(counted++);
    for (int64_t index = 0; index < count_; ++index) {
      scratch[index] &= legal[index / stride % legal.size()];
    }
  });
  return scratch;
}

}  // namespace rlserve
