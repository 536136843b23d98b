#include "core/random.h"

#include <array>
#include <cmath>
#include <numbers>
#include <random>

#include "core/archive.h"

namespace rlserve {
namespace {

// SeedSequence's hash, whose constant advances with each use.
class Hash {
 public:
  Hash(uint32_t constant, uint32_t multiplier) : constant_(constant), multiplier_(multiplier) {}

  uint32_t operator()(uint32_t value) {
    value ^= constant_;
    constant_ *= multiplier_;
    value *= constant_;
    return value ^ (value >> 16);
  }

 private:
  uint32_t constant_;
  uint32_t multiplier_;
};

uint32_t Mix(uint32_t into, uint32_t value) {
  const uint32_t mixed = 0xca01f9dd * into - 0x4973f715 * value;
  return mixed ^ (mixed >> 16);
}

}  // namespace

Random::Random(uint64_t seed) {
  Seed(std::array<uint32_t, 4>{static_cast<uint32_t>(seed), static_cast<uint32_t>(seed >> 32)});
}

Random::Random(uint64_t seed, uint32_t stream) {
  Seed(std::array<uint32_t, 5>{static_cast<uint32_t>(seed), static_cast<uint32_t>(seed >> 32), 0, 0,
                               stream});
}

void Random::Seed(std::span<const uint32_t> entropy) {
  std::array<uint32_t, 4> pool;
  Hash absorb(0x43b0d7e5, 0x931e8875);
  for (size_t i = 0; i < pool.size(); ++i) pool[i] = absorb(entropy[i]);
  for (size_t source = 0; source < entropy.size(); ++source) {
    for (size_t target = 0; target < pool.size(); ++target) {
      if (source == target) continue;
      pool[target] =
          Mix(pool[target], absorb(source < pool.size() ? pool[source] : entropy[source]));
    }
  }

  Hash emit(0x8b51f9dd, 0x58f38ded);
  const auto draw = [&] {
    Wide bits = 0;
    for (int i = 0; const int shift : {64, 96, 0, 32}) bits |= Wide{emit(pool[i++])} << shift;
    return bits;
  };
  const Wide start = draw();
  increment_ = draw() << 1 | 1;
  state_ = increment_ + start;
  Next();
}

double Random::Normal() {
  const double radius = std::sqrt(-2 * std::log(1 - Uniform()));
  return radius * std::cos(2 * std::numbers::pi * Uniform());
}

void Random::Serialize(Archive& archive) {
  for (Wide* number : {&state_, &increment_}) {
    auto halves = std::bit_cast<std::array<uint64_t, 2>>(*number);
    archive(halves);
    *number = std::bit_cast<Wide>(halves);
  }
  archive(spare_, has_spare_);
  // With an even increment the state could stay at zero, and Below would never return.
  archive.Require((increment_ & 1) == 1, "a random generator");
}

uint64_t Entropy() {
  std::random_device device;
  return uint64_t{device()} << 32 | device();
}

}  // namespace rlserve
