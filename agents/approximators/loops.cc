#include "agents/approximators/loops.h"

#include <algorithm>
#include <array>
#include <cstddef>

#include "agents/nn/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "agents/approximators/loops.cc"
#include <hwy/foreach_target.h>  // Must come first.
#include <hwy/highway.h>
// Needs both of the above.
#include <hwy/contrib/math/math-inl.h>

#include "agents/nn/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace rlserve::HWY_NAMESPACE {
namespace {

using Wide = hn::ScalableTag<double>;
constexpr int kLanes = hn::MaxLanes(Wide());
constexpr int kMostVectors = 8;

// The outputs from `first` on, as many as stay in registers. Where they are not a whole number of
// vectors, the last overlaps the one before.
template <int kVectors, class D>
void SumColumns(D d, std::span<const Input::Feature> features, const double* weights,
                double initial, std::span<double> outputs, ptrdiff_t first) {
  constexpr ptrdiff_t kStep = hn::MaxLanes(D());
  const ptrdiff_t stride = std::ssize(outputs);
  if constexpr (kVectors > 1) {
    if (stride - first <= (kVectors - 1) * kStep) {
      return SumColumns<kVectors - 1>(d, features, weights, initial, outputs, first);
    }
  }
  const ptrdiff_t last = std::min(first + (kVectors - 1) * kStep, stride - kStep);
  const auto column = [=](int v) { return v + 1 < kVectors ? first + v * kStep : last; };
  hn::Vec<D> sums[kVectors];
  for (auto& sum : sums) sum = hn::Set(d, initial);
  for (const auto [index, value] : features) {
    const double* row = weights + index * stride;
#pragma GCC unroll 8
    for (int v = 0; v < kVectors; ++v) {
      sums[v] = hn::Add(sums[v], hn::Mul(hn::Set(d, value), hn::LoadU(d, row + column(v))));
    }
  }
#pragma GCC unroll 8
  for (int v = 0; v < kVectors; ++v) hn::StoreU(sums[v], d, &outputs[column(v)]);
}

}  // namespace

void SumRowsVectors(std::span<const Input::Feature> features, const double* weights, double initial,
                    std::span<double> outputs) {
  WithFilledVectors<double>(outputs.size(), [&](auto d) HWY_ATTR {
    constexpr int kStep = hn::MaxLanes(decltype(d)());
    constexpr int kVectors = kStep == kLanes ? kMostVectors : 3;
    for (int first = 0; first < outputs.size(); first += kVectors * kStep) {
      SumColumns<kVectors>(d, features, weights, initial, outputs, first);
    }
  });
}

// The compiler vectorises it for each instruction set.
void AddMultipleVectors(double weight, std::span<const double> numbers, double* sums) {
  for (size_t i = 0; i < numbers.size(); ++i) sums[i] += weight * numbers[i];
}

void MakeBumpsVectors(double nearest, double squared_width, std::span<Input::Feature> features) {
  const Wide d;
  std::array<double, kBlockPoints> block{};
  for (size_t first = 0; first < features.size(); first += block.size()) {
    const size_t count = std::min(block.size(), features.size() - first);
    for (size_t i = 0; i < count; ++i) block[i] = nearest - features[first + i].value;
    for (size_t i = 0; i < count; i += kLanes) {
      const auto exponents = hn::Div(hn::LoadU(d, &block[i]), hn::Set(d, 2 * squared_width));
      hn::StoreU(hn::Exp(d, exponents), d, &block[i]);
    }
    for (size_t i = 0; i < count; ++i) features[first + i].value = block[i];
  }
}

void MeasureBlockVectors(std::span<const double> point, const double* block, double* distances) {
  const Wide d;
  for (int first = 0; first < kBlockPoints; first += kMostVectors * kLanes) {
    hn::Vec<Wide> sums[kMostVectors];
    for (auto& sum : sums) sum = hn::Zero(d);
    const double* others = block + first;
    for (const double number : point) {
#pragma GCC unroll 8
      for (int v = 0; v < kMostVectors; ++v) {
        const auto gap = hn::Sub(hn::Set(d, number), hn::LoadU(d, others + v * kLanes));
        sums[v] = hn::Add(sums[v], hn::Mul(gap, gap));
      }
      others += kBlockPoints;
    }
#pragma GCC unroll 8
    for (int v = 0; v < kMostVectors; ++v) hn::StoreU(sums[v], d, distances + first + v * kLanes);
  }
}

}  // namespace rlserve::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rlserve {

HWY_EXPORT(SumRowsVectors);
HWY_EXPORT(AddMultipleVectors);
HWY_EXPORT(MakeBumpsVectors);
HWY_EXPORT(MeasureBlockVectors);

void SumRows(std::span<const Input::Feature> features, const double* weights, double initial,
             std::span<double> outputs) {
  HWY_DYNAMIC_DISPATCH(SumRowsVectors)(features, weights, initial, outputs);
}

void AddMultiple(double weight, std::span<const double> numbers, double* sums) {
  HWY_DYNAMIC_DISPATCH(AddMultipleVectors)(weight, numbers, sums);
}

void MakeBumps(double nearest, double squared_width, std::span<Input::Feature> features) {
  HWY_DYNAMIC_DISPATCH(MakeBumpsVectors)(nearest, squared_width, features);
}

void MeasureBlock(std::span<const double> point, const double* block,
                  std::span<double, kBlockPoints> distances) {
  HWY_DYNAMIC_DISPATCH(MeasureBlockVectors)(point, block, distances.data());
}

}  // namespace rlserve
#endif
