// The matrices of Winograd's F(m, 3), which correlates m + 2 inputs with 3 weights in m + 2
// products (Lavin and Gray, 2016):
//
//   outputs = Powers' * ((Weights * weights) .* (Basis * inputs))
#pragma once

#include <array>

namespace rlserve {

// Rounding errors double with each further output, which is what limits a tile.
inline constexpr int kMinTile = 3;
inline constexpr int kMaxTile = 7;

// A row for each point: first the pairs p and -p, then 0, then infinity if the count is even. The
// second row of a pair is the first with its odd columns negated, which halves the work.
struct PointMatrix {
  int points;
  int columns;
  int pairs = (points - 1) / 2;
  std::array<std::array<double, kMaxTile + 2>, kMaxTile + 2> entries = {};
};

struct ToomCook {
  explicit constexpr ToomCook(int tile)
      : powers{tile + 2, tile}, weights{tile + 2, 3}, basis{tile + 2, tile + 2} {
    // Round numbers near those that amplify rounding errors least.
    constexpr double kPairs[][4] = {
        {1, 3}, {0.625, 1.5}, {0.5, 1, 3}, {0.5, 1, 2}, {0.5, 1, 1.5, 4}};
    const int finite = 2 * basis.pairs + 1;
    std::array<double, kMaxTile + 2> points = {};
    for (int p = 0; p + 1 < finite; ++p) {
      points[p] = kPairs[tile - kMinTile][p / 2] * (p % 2 == 0 ? 1 : -1);
    }
    for (int p = 0; p < basis.points; ++p) {
      // Lagrange's polynomial, whose roots are the other finite points.
      auto& polynomial = basis.entries[p];
      polynomial[0] = 1;
      double value = 1;
      for (int other = 0; other < finite; ++other) {
        if (other == p) continue;
        for (int i = basis.columns - 1; i >= 0; --i) {
          polynomial[i] = (i > 0 ? polynomial[i - 1] : 0) - points[other] * polynomial[i];
        }
        value *= points[p] - points[other];
      }
      if (p == finite) {
        powers.entries[p][tile - 1] = weights.entries[p][2] = 1;
        continue;
      }
      double power = 1;
      for (int i = 0; i < tile; ++i, power *= points[p]) {
        powers.entries[p][i] = power;
        if (i < 3) weights.entries[p][i] = power / value;
      }
    }
    lone_basis = {basis.points, tile};
    for (int p = 0; p < basis.points; ++p) {
      for (int i = 0; i < tile; ++i) lone_basis.entries[p][i] = basis.entries[p][i + 1];
    }
  }

  PointMatrix powers;
  PointMatrix weights;
  PointMatrix basis;
  // The same without the first and last columns, where a tile that spans the board has zeros. Here
  // it is a pair's even columns that are negated.
  PointMatrix lone_basis = {};
};

}  // namespace rlserve
