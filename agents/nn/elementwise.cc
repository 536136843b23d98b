#include "agents/nn/elementwise.h"

#include "agents/nn/floats.h"
#include "agents/nn/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "agents/nn/elementwise.cc"
#include <hwy/foreach_target.h>  // Must come first.
#include <hwy/highway.h>
// Needs both of the above.
#include <hwy/contrib/math/math-inl.h>

#include "agents/nn/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace rlserve::HWY_NAMESPACE {
namespace {

using Wide = hn::ScalableTag<float>;

// Calls body(tag, index) for each whole vector, and then for narrower ones that cover the rest.
template <class Body>
HWY_INLINE void ForEachVector(size_t count, const Body body) {
  const size_t lanes = hn::Lanes(Wide());
  size_t index = 0;
  for (; index + lanes <= count; index += lanes) body(Wide(), index);
  while (index < count) {
    WithFilledVectors<float>(count - index, [&](auto d) HWY_ATTR {
      body(d, index);
      index += hn::Lanes(d);
    });
  }
}

template <class D>
HWY_INLINE hn::Vec<D> Mix(D d, float keep, hn::Vec<D> old, float add, hn::Vec<D> other) {
  const auto mixed = hn::MulAdd(hn::Set(d, add), other, hn::Mul(hn::Set(d, keep), old));
  return hn::IfThenZeroElse(hn::Lt(hn::Abs(mixed), hn::Set(d, 1e-30F)), mixed);
}

template <class D>
HWY_INLINE hn::Vec<D> Sigmoid(D d, hn::Vec<D> value) {
  const auto half = hn::Set(d, 0.5F);
  return hn::MulAdd(hn::Tanh(d, hn::Mul(value, half)), half, half);
}

}  // namespace

void BlendVectors(float keep, std::span<float> values, float add, std::span<const float> other) {
  ForEachVector(values.size(), [=](auto d, size_t i) HWY_ATTR {
    hn::StoreU(Mix(d, keep, hn::LoadU(d, &values[i]), add, hn::LoadU(d, &other[i])), d, &values[i]);
  });
}

float DotVectors(std::span<const float> first, std::span<const float> second) {
  const Wide d;
  const size_t lanes = hn::Lanes(d);
  const auto add = [=](size_t i, auto sum) HWY_ATTR {
    return hn::MulAdd(hn::LoadU(d, &first[i]), hn::LoadU(d, &second[i]), sum);
  };
  // Four sums hide the latency of each.
  auto a = hn::Zero(d), b = a, c = a, e = a;
  size_t i = 0;
  for (; i + 4 * lanes <= first.size(); i += 4 * lanes) {
    a = add(i, a), b = add(i + lanes, b), c = add(i + 2 * lanes, c), e = add(i + 3 * lanes, e);
  }
  for (; i + lanes <= first.size(); i += lanes) a = add(i, a);
  float sum = hn::GetLane(hn::SumOfLanes(d, hn::Add(hn::Add(a, b), hn::Add(c, e))));
  for (; i < first.size(); ++i) sum += first[i] * second[i];
  return sum;
}

bool AllFiniteVectors(std::span<const float> values) {
  bool finite = true;
  ForEachVector(values.size(), [&](auto d, size_t i) HWY_ATTR {
    finite &= hn::AllTrue(d, hn::IsFinite(hn::LoadU(d, &values[i])));
  });
  return finite;
}

void TanhVectors(std::span<float> values) {
  ForEachVector(values.size(), [=](auto d, size_t i) HWY_ATTR {
    hn::StoreU(hn::Tanh(d, hn::LoadU(d, &values[i])), d, &values[i]);
  });
}

void BackThroughTanhVectors(std::span<const float> outputs, std::span<float> gradient) {
  ForEachVector(outputs.size(), [=](auto d, size_t i) HWY_ATTR {
    const auto output = hn::LoadU(d, &outputs[i]);
    const auto slope = hn::NegMulAdd(output, output, hn::Set(d, 1));
    hn::StoreU(hn::Mul(slope, hn::LoadU(d, &gradient[i])), d, &gradient[i]);
  });
}

void ApplyGatesVectors(const GruStep& step, float* after) {
  const size_t size = step.size;
  for (size_t row = 0; row < step.rows; ++row, after += size) {
    float* gates = step.gates + row * 3 * size;
    const float* echoes = step.echoes + row * 3 * size;
    const float* before = step.before + row * size;
    ForEachVector(2 * size, [=](auto d, size_t i) HWY_ATTR {
      hn::StoreU(Sigmoid(d, hn::Add(hn::LoadU(d, gates + i), hn::LoadU(d, echoes + i))), d,
                 gates + i);
    });
    ForEachVector(size, [=](auto d, size_t i) HWY_ATTR {
      const auto reset = hn::LoadU(d, gates + i), keep = hn::LoadU(d, gates + size + i);
      const auto candidate = hn::Tanh(d, hn::MulAdd(reset, hn::LoadU(d, echoes + 2 * size + i),
                                                    hn::LoadU(d, gates + 2 * size + i)));
      hn::StoreU(candidate, d, gates + 2 * size + i);
      hn::StoreU(hn::MulAdd(keep, hn::Sub(hn::LoadU(d, before + i), candidate), candidate), d,
                 after + i);
    });
  }
}

void BackThroughGatesVectors(const GruStep& step, float* gradient) {
  const size_t size = step.size;
  for (size_t row = 0; row < step.rows; ++row, gradient += size) {
    float* gates = step.gates + row * 3 * size;
    float* echoes = step.echoes + row * 3 * size;
    const float* before = step.before + row * size;
    ForEachVector(size, [=](auto d, size_t i) HWY_ATTR {
      const auto reset = hn::LoadU(d, gates + i), keep = hn::LoadU(d, gates + size + i);
      const auto candidate = hn::LoadU(d, gates + 2 * size + i);
      const auto by_state = hn::LoadU(d, gradient + i);
      const auto kept = hn::Mul(by_state, keep), replaced = hn::Sub(by_state, kept);
      const auto by_candidate =
          hn::Mul(replaced, hn::NegMulAdd(candidate, candidate, hn::Set(d, 1)));
      const auto by_keep =
          hn::Mul(hn::Mul(replaced, keep), hn::Sub(hn::LoadU(d, before + i), candidate));
      const auto by_echo = hn::Mul(by_candidate, reset);
      const auto by_reset =
          hn::Mul(hn::NegMulAdd(by_echo, reset, by_echo), hn::LoadU(d, echoes + 2 * size + i));
      for (float* sums : {gates, echoes}) {
        hn::StoreU(by_reset, d, sums + i);
        hn::StoreU(by_keep, d, sums + size + i);
      }
      hn::StoreU(by_echo, d, gates + 2 * size + i);
      hn::StoreU(by_candidate, d, echoes + 2 * size + i);
      hn::StoreU(kept, d, gradient + i);
    });
  }
}

void DescendVectors(const AdaptiveStep& step, std::span<float> parameters,
                    std::span<const float> gradient) {
  ForEachVector(parameters.size(), [=](auto d, size_t i) HWY_ATTR {
    auto direction = hn::Mul(hn::LoadU(d, &gradient[i]), hn::Set(d, step.gradient_scale));
    const auto square = Mix(d, step.square_decay, hn::LoadU(d, &step.squares[i]),
                            1 - step.square_decay, hn::Mul(direction, direction));
    hn::StoreU(square, d, &step.squares[i]);
    if (!step.means.empty()) {
      direction =
          Mix(d, step.mean_decay, hn::LoadU(d, &step.means[i]), 1 - step.mean_decay, direction);
      hn::StoreU(direction, d, &step.means[i]);
    }
    direction = hn::Div(direction, hn::Add(hn::Sqrt(square), hn::Set(d, step.epsilon)));
    hn::StoreU(hn::NegMulAdd(hn::Set(d, step.rate), direction, hn::LoadU(d, &parameters[i])), d,
               &parameters[i]);
  });
}

}  // namespace rlserve::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rlserve {

HWY_EXPORT(BlendVectors);
HWY_EXPORT(DotVectors);
HWY_EXPORT(AllFiniteVectors);
HWY_EXPORT(TanhVectors);
HWY_EXPORT(BackThroughTanhVectors);
HWY_EXPORT(ApplyGatesVectors);
HWY_EXPORT(BackThroughGatesVectors);
HWY_EXPORT(DescendVectors);

void Blend(float keep, std::span<float> values, float add, std::span<const float> other) {
  HWY_DYNAMIC_DISPATCH(BlendVectors)(keep, values, add, other);
}

float Dot(std::span<const float> first, std::span<const float> second) {
  return HWY_DYNAMIC_DISPATCH(DotVectors)(first, second);
}

bool AllFinite(std::span<const float> values) {
  return HWY_DYNAMIC_DISPATCH(AllFiniteVectors)(values);
}

void ApplyTanh(std::span<float> values) { HWY_DYNAMIC_DISPATCH(TanhVectors)(values); }

void BackThroughTanh(std::span<const float> outputs, std::span<float> gradient) {
  HWY_DYNAMIC_DISPATCH(BackThroughTanhVectors)(outputs, gradient);
}

void ApplyGates(const GruStep& step, float* after) {
  HWY_DYNAMIC_DISPATCH(ApplyGatesVectors)(step, after);
}

void BackThroughGates(const GruStep& step, float* gradient) {
  HWY_DYNAMIC_DISPATCH(BackThroughGatesVectors)(step, gradient);
}

void Descend(const AdaptiveStep& step, std::span<float> parameters,
             std::span<const float> gradient) {
  HWY_DYNAMIC_DISPATCH(DescendVectors)(step, parameters, gradient);
}

}  // namespace rlserve
#endif
