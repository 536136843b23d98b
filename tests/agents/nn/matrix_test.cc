#include "agents/nn/matrix.h"

#include <gtest/gtest.h>
#include <hwy/targets.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "core/random.h"

namespace rlserve {
namespace {

class EveryKernel : public testing::TestWithParam<int64_t> {
  void SetUp() override { hwy::SetSupportedTargetsForTest(GetParam()); }
  void TearDown() override { hwy::SetSupportedTargetsForTest(0); }
};
INSTANTIATE_TEST_SUITE_P(, EveryKernel, testing::ValuesIn(hwy::SupportedAndGeneratedTargets()),
                         [](const auto& info) { return hwy::TargetName(info.param); });

// Small whole numbers, whose sums are exact in any order.
std::vector<float> Numbers(int count, double share_of_zeros, Random& random) {
  std::vector<float> numbers(count);
  for (float& number : numbers) {
    if (random.Uniform() >= share_of_zeros) number = static_cast<float>(random.Below(9)) - 4;
  }
  return numbers;
}

// The slow, obvious twin of Multiply.
std::vector<float> PlainProduct(const Product& product) {
  std::vector<float> result;
  for (int row = 0; row < product.rows; ++row) {
    for (int column = 0; column < product.columns; ++column) {
      float sum = product.biases ? product.biases[column] : 0;
      for (int k = 0; k < product.depth; ++k) {
        sum += product.left[row * product.left_row_stride + k * product.left_depth_stride] *
               product.right[product.right_transposed ? column * product.depth + k
                                                      : k * product.columns + column];
      }
      const bool shut = product.gate && product.gate[result.size()] == 0;
      result.push_back(shut || (product.rectify && sum < 0) ? 0 : sum);
    }
  }
  return result;
}

TEST_P(EveryKernel, EqualsThePlainProductAtAnyShapeAndSparsity) {
  // Rows, columns and depth.
  constexpr int kShapes[][3] = {
      {1, 64, 64},    {3, 100, 7},    {11, 2, 64}, {23, 19, 37},  {5, 128, 68}, {17, 64, 17},
      {20, 128, 132}, {261, 64, 100}, {1, 17, 48}, {1, 400, 100}, {2, 65, 3},   {7, 48, 48},
      {8, 100, 100},  {9, 41, 66},    {19, 71, 2}, {18, 137, 70}, {42, 10, 32}, {32, 64, 8},
      {6, 5, 13},     {7, 15, 5},     {4, 3, 4}};
  Random random(0);
  for (const auto [rows, columns, depth] : kShapes) {
    for (const double zeros : {0.0, 0.8, 1.0}) {
      const std::vector<float> left = Numbers(rows * depth, zeros, random);
      const std::vector<float> right = Numbers(depth * columns, 0, random);
      const std::vector<float> biases = Numbers(columns, 0, random);
      const std::vector<float> gate = Numbers(rows * columns, 0.5, random);
      std::vector<float> panel(depth * Product::kPanelColumns), result(rows * columns);
      const Product plain = {.rows = rows,
                             .columns = columns,
                             .depth = depth,
                             .left = left.data(),
                             .left_row_stride = depth,
                             .left_depth_stride = 1,
                             .right = right.data(),
                             .result = result.data()};
      Product forward = plain, backward = plain, gradient = plain;
      forward.biases = biases.data();
      forward.rectify = true;
      backward.right_transposed = true;
      backward.panel = panel.data();
      backward.gate = gate.data();
      gradient.left_row_stride = 1;
      gradient.left_depth_stride = rows;
      Product dots = forward;
      dots.right_transposed = true;
      dots.gate = gate.data();
      for (const Product& product : {forward, backward, gradient, dots}) {
        std::ranges::fill(result, std::nanf(""));
        Multiply(product);
        ASSERT_EQ(result, PlainProduct(product)) << rows << "x" << columns << "x" << depth;
      }
    }
  }
}

TEST_P(EveryKernel, GivesARowTheSameBitsAloneAsInABatch) {
  constexpr int kRows = 13, kDepth = 100;
  Random random(1);
  for (const int columns : {7, 17, 48, 100}) {
    std::vector<float> left = Numbers(kRows * kDepth, 0.6, random), right(kDepth * columns);
    for (float& number : right) number = static_cast<float>(random.Normal());
    std::vector<float> together(kRows * columns), alone(together.size());
    for (const bool transposed : {false, true}) {
      Product product = {.rows = kRows,
                         .columns = columns,
                         .depth = kDepth,
                         .left = left.data(),
                         .left_row_stride = kDepth,
                         .left_depth_stride = 1,
                         .right = right.data(),
                         .right_transposed = transposed && columns < 16,
                         .result = together.data()};
      Multiply(product);
      product.rows = 1;
      for (ptrdiff_t row = 0; row < kRows; ++row) {
        product.left = &left[row * kDepth];
        product.result = &alone[row * columns];
        Multiply(product);
      }
      ASSERT_EQ(alone, together) << columns;
    }
  }
}

TEST_P(EveryKernel, DoesNotTakeANanForAZero) {
  constexpr int kSide = 64;
  std::vector<float> left(kSide * kSide), right(left.size(), 1), result(left.size());
  left[kSide + 1] = std::nanf("");
  for (const int row_stride : {1, kSide}) {
    Multiply({.rows = kSide,
              .columns = kSide,
              .depth = kSide,
              .left = left.data(),
              .left_row_stride = row_stride,
              .left_depth_stride = kSide / row_stride,
              .right = right.data(),
              .result = result.data(),
              .rectify = true});
    EXPECT_EQ(result[0], 0);
    EXPECT_TRUE(std::isnan(result[kSide]));
  }
}

}  // namespace
}  // namespace rlserve
