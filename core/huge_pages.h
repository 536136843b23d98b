// Large arrays on huge pages.
#pragma once

#include <sys/mman.h>

#include <cstdint>
#include <vector>

namespace rlserve {

// `reserve`, for an array that is about to be filled. Faulting in small pages costs more than the
// filling, and Linux may give huge ones only on request.
template <class T>
void ReserveHuge(std::vector<T>& array, size_t count) {
  constexpr uintptr_t kHugePage = 2 << 20;
  // A smaller array gains a millisecond or two, and a virtual machine may take ten times that to
  // find its huge pages.
  constexpr size_t kLeastBytes = 16 << 20;
  array.reserve(count);
  if (count * sizeof(T) < kLeastBytes) return;
  const uintptr_t first = (reinterpret_cast<uintptr_t>(array.data()) + kHugePage - 1) & -kHugePage;
  const uintptr_t last = reinterpret_cast<uintptr_t>(array.data() + count) & -kHugePage;
  if (first < last) madvise(reinterpret_cast<void*>(first), last - first, MADV_HUGEPAGE);
}

}  // namespace rlserve
