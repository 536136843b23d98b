// The one source of random numbers.
#pragma once

#include <cstdint>
#include <span>
#include <utility>

namespace rlserve {

class Archive;

// NumPy's default generator, PCG64 seeded through SeedSequence, and so Gymnasium's. Its draws are
// the same on every platform. A plain value: a copy repeats the original's draws.
class Random {
 public:
  // Equals numpy.random.default_rng(seed).
  explicit Random(uint64_t seed = 0);
  // One of many independent generators from one seed: SeedSequence(seed, spawn_key=[stream]).
  Random(uint64_t seed, uint32_t stream);

  uint64_t Next() {
    state_ = state_ * kMultiplier + increment_;
    const auto folded = static_cast<uint64_t>(state_ >> 64) ^ static_cast<uint64_t>(state_);
    const auto rotation = static_cast<unsigned>(state_ >> 122);
    return (folded >> rotation) | (folded << (-rotation & 63));
  }

  // In [0, 1); equals Generator.random().
  double Uniform() { return static_cast<double>(Next() >> 11) * 0x1p-53; }
  // Equals Generator.uniform(low, high).
  double Uniform(double low, double high) { return low + (high - low) * Uniform(); }

  // In [0, count), for count >= 1; equals Generator.integers(count), which is Lemire's method.
  uint32_t Below(uint32_t count) {
    if (count == 1) return 0;
    uint64_t product = uint64_t{Next32()} * count;
    if (static_cast<uint32_t>(product) < count) {
      const uint32_t threshold = -count % count;
      while (static_cast<uint32_t>(product) < threshold) product = uint64_t{Next32()} * count;
    }
    return static_cast<uint32_t>(product >> 32);
  }

  // Fisher and Yates's shuffle, from the back. It is not NumPy's.
  template <class Range>
  void Shuffle(Range& items) {
    for (auto left = static_cast<uint32_t>(items.size()); left > 1; --left) {
      std::swap(items[left - 1], items[Below(left)]);
    }
  }

  // A standard normal draw. It is not NumPy's.
  double Normal();

  void Serialize(Archive& archive);

 private:
  using Wide = __uint128_t;
  static constexpr Wide kMultiplier = Wide{0x2360ed051fc65da4} << 64 | 0x4385df649fccf645;

  void Seed(std::span<const uint32_t> entropy);

  // NumPy serves 32-bit draws two to a step.
  uint32_t Next32() {
    has_spare_ = !has_spare_;
    if (!has_spare_) return spare_;
    const uint64_t bits = Next();
    spare_ = static_cast<uint32_t>(bits >> 32);
    return static_cast<uint32_t>(bits);
  }

  Wide state_ = 0;
  Wide increment_ = 1;
  uint32_t spare_ = 0;
  bool has_spare_ = false;
};

// 64 bits from the operating system.
uint64_t Entropy();

}  // namespace rlserve
