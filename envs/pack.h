// A number type for rules that move several copies at once; see envs/dynamics.h.
#pragma once

#include <array>
#include <cmath>
#include <functional>
#include <utility>

namespace rlserve {

// Some doubles, each of which gets the bits from arithmetic that it would get alone. They fill
// several registers, so that the processor has other work while it waits for a division.
class Pack {
 public:
  static constexpr int kSize = 8;

  Pack() = default;
  // Implicit, so that formulas can mix in constants.
  Pack(double number) { pairs_.fill(Pair{number, number}); }  // NOLINT(google-explicit-constructor)

  double operator[](int index) const { return pairs_[index / 2][index % 2]; }
  void Set(int index, double number) { pairs_[index / 2][index % 2] = number; }

  friend Pack operator+(const Pack& a, const Pack& b) { return Combine(a, b, std::plus()); }
  friend Pack operator-(const Pack& a, const Pack& b) { return Combine(a, b, std::minus()); }
  friend Pack operator*(const Pack& a, const Pack& b) { return Combine(a, b, std::multiplies()); }
  friend Pack operator/(const Pack& a, const Pack& b) { return Combine(a, b, std::divides()); }

 private:
  // Every 64-bit processor has registers of this size, so nothing is chosen at run time.
  using Pair [[gnu::vector_size(2 * sizeof(double))]] = double;

  static Pack Combine(Pack a, const Pack& b, auto operation) {
    for (int i = 0; i < kSize / 2; ++i) a.pairs_[i] = operation(a.pairs_[i], b.pairs_[i]);
    return a;
  }

  std::array<Pair, kSize / 2> pairs_;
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

// The same bits for each angle, whatever its neighbours are.
inline std::pair<Pack, Pack> SineAndCosine(const Pack& angles) {
  std::pair<Pack, Pack> result = pack_internal::SmallSineAndCosine(angles);
  for (int i = 0; i < Pack::kSize; ++i) {
    if (std::abs(angles[i]) <= pack_internal::kSmallAngle) [[likely]]
      continue;
    result.first.Set(i, std::sin(angles[i]));
    result.second.Set(i, std::cos(angles[i]));
  }
  return result;
}

}  // namespace rlserve
