// Flat arrays of parameters, gradients and traces.
#pragma once

#include <cstddef>
#include <new>
#include <span>
#include <vector>

namespace rlserve {

inline constexpr size_t kCacheLineBytes = 64;

template <class T>
struct CacheLineAllocator {
  using value_type = T;

  T* allocate(size_t count) {
    return static_cast<T*>(::operator new(count * sizeof(T), std::align_val_t{kCacheLineBytes}));
  }
  void deallocate(T* data, size_t /*count*/) {
    ::operator delete(data, std::align_val_t{kCacheLineBytes});
  }
  bool operator==(const CacheLineAllocator&) const = default;
};

// Any span of floats will do for a network, but vector loads are faster from one of these.
using Floats = std::vector<float, CacheLineAllocator<float>>;

// values = keep * values + add * other: a decaying trace, a running average or a plain step.
// Results below 1e-30 become 0, since many processors are slow on denormal numbers.
void Blend(float keep, std::span<float> values, float add, std::span<const float> other);

float Dot(std::span<const float> first, std::span<const float> second);

bool AllFinite(std::span<const float> values);

}  // namespace rlserve
