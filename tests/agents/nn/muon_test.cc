#include "agents/nn/muon.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <vector>

#include "core/archive.h"
#include "tests/agents/nn/allocation_counter.h"

namespace rlserve {
namespace {

// What five iterations make of a singular value.
double Iterated(double value) {
  for (int i = 0; i < 5; ++i) {
    value = 3.4445 * value - 4.7750 * std::pow(value, 3) + 2.0315 * std::pow(value, 5);
  }
  return value;
}

// A matrix whose singular vectors are those of the sine transform.
std::vector<float> WithSingularValues(int rows, int columns, const std::vector<double>& values) {
  const auto wave = [](int k, int i, int length) {
    return std::sqrt(2.0 / (length + 1)) *
           std::sin(std::numbers::pi * (k + 1) * (i + 1) / (length + 1));
  };
  std::vector<float> matrix;
  for (int i = 0; i < rows * columns; ++i) {
    double sum = 0;
    for (int k = 0; k < values.size(); ++k) {
      sum += values[k] * wave(k, i / columns, rows) * wave(k, i % columns, columns);
    }
    matrix.push_back(static_cast<float>(sum));
  }
  return matrix;
}

TEST(Muon, IteratesEachSingularValueAndKeepsTheVectors) {
  constexpr int kShapes[][2] = {{288, 32}, {20, 64}, {5, 5}};
  const double norm = std::sqrt(12 * 12 + 4 * 4 + 3 * 3 + 0.05 * 0.05);
  for (const auto [rows, columns] : kShapes) {
    Muon muon({{0, rows, columns}}, rows * columns);
    std::vector<float> parameters(rows * columns);
    ASSERT_TRUE(muon.Step(parameters, WithSingularValues(rows, columns, {12, 4, 3, 0.05}), 0.5, 0));
    const std::vector<float> step = WithSingularValues(
        rows, columns,
        {Iterated(12 / norm), Iterated(4 / norm), Iterated(3 / norm), Iterated(0.05 / norm)});
    const double scale = -0.5 * 0.2 * std::sqrt(std::max(rows, columns));
    for (int i = 0; i < rows * columns; ++i) ASSERT_NEAR(parameters[i], scale * step[i], 1e-3) << i;
  }
}

TEST(Muon, LooksAheadAlongItsMomentum) {
  Muon muon({{0, 1, 2}}, 2);
  std::vector<float> parameters(2);
  ASSERT_TRUE(muon.Step(parameters, std::vector<float>{1, 0}, 0, 0));
  ASSERT_TRUE(muon.Step(parameters, std::vector<float>{0, 1}, 1, 0));
  EXPECT_NEAR(parameters[0] / parameters[1], 0.95 * 0.95 / 1.95, 1e-5);
}

TEST(Muon, DecaysOnlyTheMatricesAndGivesTheRestToAdam) {
  Muon muon({{1, 2, 1}}, 4);
  std::vector<float> parameters = {1, 1, 2, 1};
  ASSERT_TRUE(muon.Step(parameters, std::vector<float>{5, 0, 0, -0.01}, 0.1, 0.5));
  const std::vector<float> expected = {0.9, 0.95, 1.9, 1.1};
  for (int i = 0; i < 4; ++i) EXPECT_NEAR(parameters[i], expected[i], 1e-6);
  ASSERT_TRUE(muon.Step(parameters, std::vector<float>(4), 0.1, 0));
  EXPECT_NEAR(parameters[0], 0.9 - 0.1 * (0.9 / 1.9) / std::sqrt(0.99 / 1.99), 1e-6);
}

TEST(Muon, IgnoresABadGradientAndResumesWithoutAllocating) {
  Muon muon({{0, 2, 2}}, 5), restored = muon;
  std::vector<float> parameters(5);
  ASSERT_TRUE(muon.Step(parameters, std::vector<float>{1, 2, 3, 4, 5}, 0.1, 0.1));
  ASSERT_TRUE(LoadFromBytes(SaveToBytes(muon), restored).ok());
  std::vector<float> twin = parameters;
  EXPECT_FALSE(muon.Step(parameters, std::vector<float>{1, NAN, 1, 1, 1}, 0.1, 0.1));

  const std::vector<float> gradient = {3, -1, 0, 2, -4};
  EXPECT_EQ(AllocationsDuring([&] { ASSERT_TRUE(muon.Step(parameters, gradient, 0.1, 0.1)); }), 0);
  ASSERT_TRUE(restored.Step(twin, gradient, 0.1, 0.1));
  EXPECT_EQ(parameters, twin);
  EXPECT_EQ(restored.steps(), 2);
}

}  // namespace
}  // namespace rlserve
