// A number type for rules that move several copies at once; see envs/dynamics.h.
#pragma once

#include <cmath>
#include <utility>

namespace rlserve {

// Some doubles, each of which gets the bits from arithmetic that it would get alone. They fill
// several registers, so that the processor has other work while it waits for a division.
class Pack {
 public:
  static constexpr int kSize = 8;

  Pack() = default;
  // Implicit, so that formulas can mix in constants.
  Pack(double number) : Pack(Of([=](int) { return number; })) {}  // NOLINT(*-explicit-*)

  // From `number(0)`, `number(1)` and so on.
  static Pack Of(auto number) {
    Pack pack;
    for (int i = 0; i < kSize; i += kWidth) {
      pack.parts_[i / kWidth] = Part{number(i), number(i + 1), number(i + 2), number(i + 3)};
    }
    return pack;
  }

  // Runs `work`, compiled for the widest registers that suit a Pack and that this processor has.
  static void Run(auto work) {
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2")) return RunWithAvx2(work);
#endif
    RunPlainly(work);
  }

  double operator[](int index) const { return parts_[index / kWidth][index % kWidth]; }

  friend Pack operator+(const Pack& a, const Pack& b) {
    return Combine(a, b, [](Part& x, const Part& y) { x += y; });
  }
  friend Pack operator-(const Pack& a, const Pack& b) {
    return Combine(a, b, [](Part& x, const Part& y) { x -= y; });
  }
  friend Pack operator*(const Pack& a, const Pack& b) {
    return Combine(a, b, [](Part& x, const Part& y) { x *= y; });
  }
  friend Pack operator/(const Pack& a, const Pack& b) {
    return Combine(a, b, [](Part& x, const Part& y) { x /= y; });
  }

 private:
  static constexpr int kWidth = 4;
  // It is never passed by value, since how that is done depends on the instruction set.
  using Part [[gnu::vector_size(kWidth * sizeof(double))]] = double;

  static Pack Combine(const Pack& a, const Pack& b, auto change) {
    Pack result;
    for (int i = 0; i < kSize / kWidth; ++i) change(result.parts_[i] = a.parts_[i], b.parts_[i]);
    return result;
  }

#ifdef __x86_64__
  [[gnu::flatten, gnu::target("avx2")]] static void RunWithAvx2(auto work) { work(); }
#endif
  [[gnu::flatten]] static void RunPlainly(auto work) { work(); }

  alignas(kWidth * sizeof(double)) Part parts_[kSize / kWidth];
};

namespace pack_internal {

// Within this, the terms that the series leave out are below 1e-18.
inline constexpr double kSmallAngle = 0.3;

// Taylor's series.
template <class Real>
std::pair<Real, Real> SmallSineAndCosine(const Real& angle) {
  const Real square = angle * angle;
  // Estrin's scheme, which has half the chain of Horner's.
  const Real fourth = square * square;
  const auto series = [&](double a, double b, double c, double d, double e, double f) -> Real {
    return (a + b * square) + fourth * ((c + d * square) + fourth * (e + f * square));
  };
  return {angle + angle * square *
                      series(-1. / 6, 1. / 120, -1. / 5040, 1. / 362880, -1. / 39916800,
                             1. / 6227020800),
          1.0 + square *
                    series(-1. / 2, 1. / 24, -1. / 720, 1. / 40320, -1. / 3628800, 1. / 479001600)};
}

}  // namespace pack_internal

// Within one unit in the last place. It is quick for small angles.
inline std::pair<double, double> SineAndCosine(double angle) {
  if (std::abs(angle) > pack_internal::kSmallAngle) return {std::sin(angle), std::cos(angle)};
  return pack_internal::SmallSineAndCosine(angle);
}

namespace pack_internal {

[[gnu::noinline]] inline std::pair<Pack, Pack> EachSineAndCosine(const Pack& angles) {
  return {Pack::Of([&](int i) { return SineAndCosine(angles[i]).first; }),
          Pack::Of([&](int i) { return SineAndCosine(angles[i]).second; })};
}

}  // namespace pack_internal

// The same bits for each angle, whatever its neighbours are.
inline std::pair<Pack, Pack> SineAndCosine(const Pack& angles) {
  bool small = true;
  for (int i = 0; i < Pack::kSize; ++i) small &= std::abs(angles[i]) <= pack_internal::kSmallAngle;
  if (small) [[likely]]
    return pack_internal::SmallSineAndCosine(angles);
  return pack_internal::EachSineAndCosine(angles);
}

}  // namespace rlserve
