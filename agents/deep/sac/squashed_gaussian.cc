#include "agents/deep/sac/squashed_gaussian.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <numbers>

#include "agents/nn/targets.h"
#include "agents/policy_gradient/gaussian.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "agents/deep/sac/squashed_gaussian.cc"
#include <hwy/foreach_target.h>  // Must come first.
#include <hwy/highway.h>
// Needs both of the above.
#include <hwy/contrib/math/math-inl.h>

HWY_BEFORE_NAMESPACE();
namespace rlserve::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// Numbers are gathered into blocks of whole vectors.
constexpr size_t kBlock = 64;
using Block = std::array<float, kBlock>;
using Tag = hn::CappedTag<float, kBlock>;

}  // namespace

// Box and Muller's method, on the top 24 bits of each half of a draw.
void NormalVectors(Random& random, std::span<float> noise) {
  const Tag d;
  Block first{}, second{};
  for (size_t done = 0; done < noise.size(); done += 2 * kBlock) {
    const size_t count = std::min(noise.size() - done, 2 * kBlock), pairs = (count + 1) / 2;
    for (size_t i = 0; i < pairs; ++i) {
      const uint64_t bits = random.Next();
      first[i] = static_cast<int32_t>(bits >> 40) * 0x1p-24F;
      second[i] = static_cast<int32_t>(bits >> 8 & 0xffffff) * 0x1p-24F;
    }
    for (size_t i = 0; i < pairs; i += hn::Lanes(d)) {
      const auto tail = hn::Sub(hn::Set(d, 1), hn::LoadU(d, &first[i]));
      const auto radius = hn::Sqrt(hn::Mul(hn::Set(d, -2), hn::Log(d, tail)));
      const auto angle =
          hn::Mul(hn::LoadU(d, &second[i]), hn::Set(d, 2 * std::numbers::pi_v<float>));
      hn::StoreU(hn::Mul(radius, hn::Cos(d, angle)), d, &first[i]);
      hn::StoreU(hn::Mul(radius, hn::Sin(d, angle)), d, &second[i]);
    }
    for (size_t i = 0; i < count; ++i) noise[done + i] = (i % 2 == 0 ? first : second)[i / 2];
  }
}

void SquashVectors(std::span<const float> outputs, size_t controls, std::span<const float> noise,
                   std::span<SquashedDraw> draws) {
  const Tag d;
  const auto one = hn::Set(d, 1), two = hn::Set(d, 2);
  Block means{}, log_spreads{}, noises{}, offsets{}, actions{}, log_slopes{};
  const float* row = outputs.data();
  size_t control = 0;
  for (size_t done = 0; done < draws.size(); done += kBlock) {
    const size_t count = std::min(draws.size() - done, kBlock);
    for (size_t i = 0; i < count; ++i) {
      means[i] = row[control];
      draws[done + i].log_spread = row[controls + control];
      log_spreads[i] = std::clamp(row[controls + control], SquashedDraw::kMinLogSpread,
                                  SquashedDraw::kMaxLogSpread);
      noises[i] = noise[done + i];
      if (++control == controls) control = 0, row += 2 * controls;
    }
    for (size_t i = 0; i < count; i += hn::Lanes(d)) {
      const auto offset =
          hn::Mul(hn::Exp(d, hn::LoadU(d, &log_spreads[i])), hn::LoadU(d, &noises[i]));
      const auto sample = hn::Add(hn::LoadU(d, &means[i]), offset), size = hn::Abs(sample);
      // Both tanh and the logarithm of its slope come from this, and stay exact far into the tails.
      const auto tail = hn::Exp(d, hn::Neg(hn::Mul(two, size))), sum = hn::Add(one, tail);
      const auto half_log_slope =
          hn::Sub(hn::Sub(hn::Set(d, std::numbers::ln2_v<float>), size), hn::Log(d, sum));
      hn::StoreU(offset, d, &offsets[i]);
      hn::StoreU(hn::CopySign(hn::Div(hn::Sub(one, tail), sum), sample), d, &actions[i]);
      hn::StoreU(hn::Mul(two, half_log_slope), d, &log_slopes[i]);
    }
    for (size_t i = 0; i < count; ++i) {
      SquashedDraw& draw = draws[done + i];
      const double log_normal = Gaussian{means[i], log_spreads[i]}.LogDensityAt(noises[i]);
      draw.action = actions[i];
      draw.log_density = static_cast<float>(log_normal) - log_slopes[i];
      draw.offset = offsets[i];
    }
  }
}

}  // namespace rlserve::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rlserve {

HWY_EXPORT(NormalVectors);
HWY_EXPORT(SquashVectors);

void FillWithNormals(Random& random, std::span<float> noise) {
  HWY_DYNAMIC_DISPATCH(NormalVectors)(random, noise);
}

void Squash(std::span<const float> outputs, size_t controls, std::span<const float> noise,
            std::span<SquashedDraw> draws) {
  HWY_DYNAMIC_DISPATCH(SquashVectors)(outputs, controls, noise, draws);
}

}  // namespace rlserve
#endif
