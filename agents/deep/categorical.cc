#include "agents/deep/categorical.h"

#include <algorithm>
#include <cmath>

#include "agents/nn/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "agents/deep/categorical.cc"
#include <hwy/foreach_target.h>  // Must come first.
#include <hwy/highway.h>
// Needs both of the above.
#include <hwy/contrib/math/math-inl.h>

#include "agents/nn/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace rlserve::HWY_NAMESPACE {
namespace {

// No atom is less likely than this, relative to the likeliest, which keeps denormals out of
// gradients.
constexpr float kLowestLogit = -30;

// Calls body(index, the lanes already visited) for each vector. The last may overlap another.
template <class D, class Body>
HWY_INLINE void Cover(D d, size_t count, const Body body) {
  for (size_t next = 0; next < count; next += hn::Lanes(d)) {
    const size_t index = std::min(next, count - hn::Lanes(d));
    body(index, hn::FirstN(d, next - index));
  }
}

// Calls body(index, exponentials, those of them not given before), and returns the largest logit,
// which was taken from each.
template <class D, class Body>
HWY_INLINE float ForEachExponential(D d, std::span<const float> logits, const Body body) {
  auto top = hn::LoadU(d, logits.data());
  Cover(d, logits.size(),
        [&](size_t i, auto) HWY_ATTR { top = hn::Max(top, hn::LoadU(d, &logits[i])); });
  top = hn::MaxOfLanes(d, top);
  Cover(d, logits.size(), [&](size_t i, auto visited) HWY_ATTR {
    const auto gap = hn::Sub(hn::LoadU(d, &logits[i]), top);
    const auto exponentials = hn::Exp(d, hn::Max(gap, hn::Set(d, kLowestLogit)));
    body(i, exponentials, hn::IfThenZeroElse(visited, exponentials));
  });
  return hn::GetLane(top);
}

template <class D>
HWY_INLINE float Total(D d, hn::Vec<D> numbers) {
  return hn::GetLane(hn::SumOfLanes(d, numbers));
}

}  // namespace

float SoftmaxVectors(std::span<const float> logits, std::span<float> probabilities) {
  return WithFilledVectors<float>(logits.size(), [=](auto d) HWY_ATTR {
    auto sums = hn::Zero(d);
    const float top = ForEachExponential(d, logits, [&](size_t i, auto all, auto fresh) HWY_ATTR {
      hn::StoreU(all, d, &probabilities[i]);
      sums = hn::Add(sums, fresh);
    });
    const float sum = Total(d, sums);
    for (float& probability : probabilities) probability *= 1 / sum;
    return top + std::log(sum);
  });
}

void MeanPositionsVectors(std::span<const float> logits, std::span<float> means) {
  const size_t atoms = logits.size() / means.size();
  WithFilledVectors<float>(atoms, [=](auto d) HWY_ATTR {
    const auto lanes = hn::Iota(d, 0);
    for (size_t which = 0; which < means.size(); ++which) {
      auto sums = hn::Zero(d), moments = sums;
      ForEachExponential(d, logits.subspan(which * atoms, atoms),
                         [&](size_t i, auto, auto fresh) HWY_ATTR {
                           const auto positions = hn::Add(lanes, hn::Set(d, static_cast<float>(i)));
                           sums = hn::Add(sums, fresh);
                           moments = hn::MulAdd(fresh, positions, moments);
                         });
      means[which] = Total(d, moments) / Total(d, sums);
    }
  });
}

float EntropyVectors(std::span<const float> probabilities) {
  return WithFilledVectors<float>(probabilities.size(), [=](auto d) HWY_ATTR {
    auto sums = hn::Zero(d);
    Cover(d, probabilities.size(), [&](size_t i, auto visited) HWY_ATTR {
      const auto shares = hn::LoadU(d, &probabilities[i]);
      const auto logarithms = hn::Log(d, hn::Max(shares, hn::Set(d, 1e-30F)));
      sums = hn::NegMulAdd(hn::IfThenZeroElse(visited, shares), logarithms, sums);
    });
    return Total(d, sums);
  });
}

}  // namespace rlserve::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rlserve {

HWY_EXPORT(SoftmaxVectors);
HWY_EXPORT(MeanPositionsVectors);
HWY_EXPORT(EntropyVectors);

float SoftmaxOfAtoms(std::span<const float> logits, std::span<float> probabilities) {
  return HWY_DYNAMIC_DISPATCH(SoftmaxVectors)(logits, probabilities);
}

void MeanPositions(std::span<const float> logits, std::span<float> means) {
  HWY_DYNAMIC_DISPATCH(MeanPositionsVectors)(logits, means);
}

float EntropyOfAtoms(std::span<const float> probabilities) {
  return HWY_DYNAMIC_DISPATCH(EntropyVectors)(probabilities);
}

Spread SpreadOfPositions(std::span<const float> probabilities) {
  double mean = 0;
  double square = 0;
  for (int atom = 0; atom < probabilities.size(); ++atom) {
    const double moment = double{probabilities[atom]} * atom;
    mean += moment;
    square += moment * atom;
  }
  return {mean, std::max(square - mean * mean, 0.0)};
}

void Project(std::span<const float> probabilities, double first, double stride,
             std::span<float> projected) {
  std::fill(projected.begin(), projected.end(), 0.F);
  const int last = static_cast<int>(projected.size()) - 1;
  for (int atom = 0; atom < probabilities.size(); ++atom) {
    // In this order, a position that is not a number becomes 0.
    const double position = std::min<double>(last, std::max(0.0, first + stride * atom));
    const int below = std::min(static_cast<int>(position), last - 1);
    const float above = probabilities[atom] * static_cast<float>(position - below);
    projected[below] += probabilities[atom] - above;
    projected[below + 1] += above;
  }
}

}  // namespace rlserve
#endif
