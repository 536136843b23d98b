#include "agents/approximators/features.h"

#include <gtest/gtest.h>
#include <hwy/targets.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <vector>

#include "agents/approximators/loops.h"
#include "agents/approximators/point_set.h"
#include "core/random.h"

namespace rlserve {
namespace {

using Kind = Approximator::Kind;

// The slow, obvious twin of a basis: a term for each vector of degrees with few enough that are not
// 0, sorted by value.
std::vector<double> PlainTerms(Kind kind, const std::vector<double>& point, int order,
                               int coupled) {
  std::vector<double> terms;
  for (int code = 0; code < std::pow(order + 1, point.size()); ++code) {
    double phase = 0, squared_length = 0, product = 1;
    int rest = code, used = 0;
    for (const double x : point) {
      const int degree = rest % (order + 1);
      rest /= order + 1;
      used += degree > 0;
      phase += std::numbers::pi * degree * x;
      squared_length += degree * degree;
      product *= std::pow(2 * x - 1, degree);
    }
    const double cosine = std::cos(phase) / std::pow(std::max(squared_length, 1.0), 0.25);
    if (used <= coupled) terms.push_back(kind == Kind::kFourier ? cosine : product);
  }
  std::ranges::sort(terms);
  return terms;
}

TEST(Bases, EqualTheirFormulas) {
  // Dimensions, order, and how many dimensions a term then couples.
  constexpr int kSizes[][3] = {{1, 255, 1}, {3, 5, 3}, {7, 3, 3}, {5, 7, 2}};
  Random random(0);
  for (const Kind kind : {Kind::kPolynomial, Kind::kFourier}) {
    for (const auto [dimensions, order, coupled] : kSizes) {
      std::vector<double> point(dimensions), terms;
      for (double& x : point) x = random.Uniform();
      std::vector<Input::Feature> features;
      MakeFeatureMap({.kind = kind, .order = order}, dimensions, 0)->Compute(point, features);
      for (const auto& [index, value] : features) {
        ASSERT_EQ(index, terms.size());
        terms.push_back(value);
      }
      std::ranges::sort(terms);
      const std::vector<double> plain = PlainTerms(kind, point, order, coupled);
      ASSERT_EQ(terms.size(), plain.size());
      for (size_t i = 0; i < terms.size(); ++i) ASSERT_NEAR(terms[i], plain[i], 1e-13);
    }
  }
}

class EveryLoop : public testing::TestWithParam<int64_t> {
  void SetUp() override { hwy::SetSupportedTargetsForTest(GetParam()); }
  void TearDown() override { hwy::SetSupportedTargetsForTest(0); }
};
INSTANTIATE_TEST_SUITE_P(, EveryLoop, testing::ValuesIn(hwy::SupportedAndGeneratedTargets()),
                         [](const auto& info) { return hwy::TargetName(info.param); });

TEST_P(EveryLoop, SumsRowsAsAPlainLoopDoes) {
  const std::vector<Input::Feature> features = {{2, 0.3}, {0, -1.7}, {3, 1e-3}};
  Random random(0);
  for (int count = 1; count < 70; ++count) {
    std::vector<double> weights(4 * count), outputs(count), plain(count, 0.1);
    for (double& weight : weights) weight = random.Normal();
    for (const auto [index, value] : features) {
      for (int i = 0; i < count; ++i) {
        const volatile double term = value * weights[index * count + i];  // So it is not fused.
        plain[i] += term;
      }
    }
    SumRows(features, weights.data(), 0.1, outputs);
    ASSERT_EQ(outputs, plain);
  }
}

TEST_P(EveryLoop, MakesABumpOfEachDistance) {
  for (const int count : {0, 1, 64, 131}) {
    std::vector<Input::Feature> features;
    for (int i = 0; i < count; ++i) features.push_back({i, 3 + i / 8.0});
    MakeBumps(3, 0.25, features);
    for (int i = 0; i < count; ++i) {
      EXPECT_EQ(features[i].index, i);
      EXPECT_DOUBLE_EQ(features[i].value, std::exp(-i / 4.0));
    }
  }
}

TEST_P(EveryLoop, MeasuresEachPointHoweverManyThereAre) {
  PointSet points(3);
  std::vector<double> numbers, expected;
  for (double i = 0; i < 131; ++i) {
    const std::vector<double> point = {i, -2 * i, 7};
    points.Add(point);
    numbers.insert(numbers.end(), point.begin(), point.end());
    expected.push_back((i - 1) * (i - 1) + 4 * i * i + 4);
    std::vector<double> distances;
    points.ForEachDistance(std::vector<double>{1, 0, 5}, [&](int index, double distance) {
      EXPECT_EQ(index, distances.size());
      distances.push_back(distance);
    });
    ASSERT_EQ(distances, expected);
    ASSERT_EQ(PointSet(3, numbers).Numbers(), numbers);
  }
}

}  // namespace
}  // namespace rlserve
