// Choosing a width of vector for some numbers. Highway includes it once for each instruction set.
#if defined(RLSERVE_AGENTS_NN_VECTORS_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef RLSERVE_AGENTS_NN_VECTORS_INL_H_
#undef RLSERVE_AGENTS_NN_VECTORS_INL_H_
#else
#define RLSERVE_AGENTS_NN_VECTORS_INL_H_
#endif

#include <hwy/highway.h>

#include <cstddef>

HWY_BEFORE_NAMESPACE();
namespace rlserve::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// Calls body(tag) with the widest vectors that `count` numbers fill. Narrower ones than the
// processor's have at least four lanes, or else one.
template <class Number, size_t kMost = hn::MaxLanes(hn::ScalableTag<Number>()), class Body>
HWY_INLINE auto WithFilledVectors(size_t count, const Body body) {
  if constexpr (kMost > 1) {
    if (count < kMost) return WithFilledVectors<Number, (kMost > 4 ? kMost / 2 : 1)>(count, body);
  }
  return body(hn::CappedTag<Number, kMost>());
}

}  // namespace rlserve::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
