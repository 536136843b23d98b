// Prints, as a line of JSON, the most 32-bit operations that one core can do in a second.
#include <algorithm>
#include <chrono>
#include <cstdio>

#include "agents/nn/floats.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "bench/peak.cc"
#include <hwy/foreach_target.h>  // Must come first.
#include <hwy/highway.h>

#include "agents/nn/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace rlserve::HWY_NAMESPACE {

// Does nothing but multiply and add in registers. Returns the count of operations.
double Spin(float* numbers) {
  constexpr int kRows = 6, kVectors = 2, kRepeats = 100'000;
  Tile<kRows, kVectors, Wide> tile;
  tile.Load(numbers, kVectors * kLanes);
  const auto half = hn::Set(Wide(), 0.5F);
  for (int i = 0; i < kRepeats; ++i) {
    tile.ForEach([=](auto& sum, auto, auto) HWY_ATTR { sum = hn::MulAdd(half, sum, half); });
  }
  tile.Store(numbers, kVectors * kLanes);
  return 2.0 * kRows * kVectors * kLanes * kRepeats;
}

}  // namespace rlserve::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rlserve {
namespace {

HWY_EXPORT(Spin);

// The best of many short spins, since anything else that runs can only lower the figure.
double PeakGflops() {
  using Clock = std::chrono::steady_clock;
  constexpr int kSpins = 1000;
  Floats numbers(256);
  double peak = 0;
  for (int i = 0; i < kSpins; ++i) {
    const auto start = Clock::now();
    const double operations = HWY_DYNAMIC_DISPATCH(Spin)(numbers.data());
    const std::chrono::duration<double, std::nano> time = Clock::now() - start;
    peak = std::max(peak, operations / time.count());
  }
  return peak;
}

}  // namespace
}  // namespace rlserve

int main() { std::printf("{\"gflops\": %.1f}\n", rlserve::PeakGflops()); }
#endif
