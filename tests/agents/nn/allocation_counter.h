// Counts calls of operator new by replacing it, with weak definitions that files may share.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <new>

namespace rlserve {

inline thread_local int64_t allocations_of_this_thread = 0;

template <class Work>
int64_t AllocationsDuring(Work work) {
  const int64_t before = allocations_of_this_thread;
  work();
  return allocations_of_this_thread - before;
}

}  // namespace rlserve

[[gnu::weak]] void* operator new(size_t size, std::align_val_t alignment) {
  ++rlserve::allocations_of_this_thread;
  void* data = nullptr;
  if (posix_memalign(&data, static_cast<size_t>(alignment), size) != 0) throw std::bad_alloc();
  return data;
}
[[gnu::weak]] void* operator new(size_t size) {
  return operator new(size, std::align_val_t{__STDCPP_DEFAULT_NEW_ALIGNMENT__});
}
[[gnu::weak]] void* operator new(size_t size, const std::nothrow_t&) noexcept {
  return operator new(size);
}
[[gnu::weak]] void operator delete(void* data) noexcept { std::free(data); }
[[gnu::weak]] void operator delete(void* data, size_t) noexcept { std::free(data); }
[[gnu::weak]] void operator delete(void* data, std::align_val_t) noexcept { std::free(data); }
[[gnu::weak]] void operator delete(void* data, size_t, std::align_val_t) noexcept {
  std::free(data);
}
