#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <functional>
#include <numbers>
#include <vector>

#include "agents/policy_gradient/gaussian.h"
#include "agents/policy_gradient/softmax.h"

namespace rlserve {
namespace {

using ::testing::DoubleNear;
using ::testing::ElementsAre;
using ::testing::Pointwise;
using Numbers = std::vector<double>;

const Numbers kPreferences = {0.3, 7, -1.2, 0.9};
const std::vector<uint8_t> kLegal = {1, 0, 1, 1};

double Slope(const std::function<double(double)>& function, double at) {
  return (function(at + 1e-6) - function(at - 1e-6)) / 2e-6;
}

Numbers NumericalGradient(const std::function<double(const Softmax&)>& function) {
  Numbers gradient;
  for (size_t i = 0; i < kPreferences.size(); ++i) {
    const auto moved = [&](double preference) {
      Numbers preferences = kPreferences;
      preferences[i] = preference;
      Softmax softmax;
      softmax.Set(preferences, kLegal);
      return function(softmax);
    };
    gradient.push_back(Slope(moved, kPreferences[i]));
  }
  return gradient;
}

TEST(Softmax, SharesProbabilityAmongLegalActions) {
  Softmax softmax;
  softmax.Set(Numbers{9, std::log(3), 0}, std::vector<uint8_t>{0, 1, 1});
  EXPECT_THAT(softmax.probabilities(), Pointwise(DoubleNear(1e-12), Numbers{0, 0.75, 0.25}));
  EXPECT_NEAR(softmax.entropy(), 0.562335, 1e-6);
}

TEST(Softmax, SurvivesExtremePreferences) {
  Softmax softmax;
  softmax.Set(Numbers{1e300, -1e300}, {});
  EXPECT_THAT(softmax.probabilities(), ElementsAre(1, 0));
  Numbers gradient(2);
  softmax.AddEntropyGradient(1, gradient);
  EXPECT_THAT(gradient, ElementsAre(0, 0));
}

TEST(Softmax, GreedySharesTies) {
  Softmax softmax;
  softmax.SetGreedy(Numbers{9, 3, 1, 3}, std::vector<uint8_t>{0, 1, 1, 1});
  EXPECT_THAT(softmax.probabilities(), ElementsAre(0, 0.5, 0, 0.5));
}

TEST(Softmax, GradientsMatchFiniteDifferences) {
  const Numbers values = {2, 100, -3, 5};
  Softmax softmax;
  softmax.Set(kPreferences, kLegal);
  Numbers gradient(4);
  softmax.AddLogProbabilityGradient(2, 1.5, gradient);
  softmax.AddEntropyGradient(-0.7, gradient);
  softmax.AddExpectationGradient(values, 0.4, gradient);
  const auto objective = [&](const Softmax& at) {
    return 1.5 * std::log(at.probabilities()[2]) - 0.7 * at.entropy() +
           0.4 * at.Expectation(values);
  };
  EXPECT_THAT(gradient, Pointwise(DoubleNear(1e-7), NumericalGradient(objective)));
}

TEST(Gaussian, HasTheNormalDensityAndEntropy) {
  EXPECT_NEAR(Gaussian().LogDensity(1.5), -2.0439, 1e-4);
  EXPECT_NEAR((Gaussian{3, std::numbers::ln2}).LogDensity(1), -2.112086, 1e-6);
  EXPECT_NEAR((Gaussian{3, std::numbers::ln2}).entropy(), 2.112086, 1e-6);
}

TEST(Gaussian, ScoresMatchFiniteDifferences) {
  const Gaussian gaussian = {0.4, -0.8};
  const double deviation = gaussian.Deviation(1.1);
  EXPECT_NEAR(gaussian.MeanScore(deviation),
              Slope([](double mean) { return Gaussian{mean, -0.8}.LogDensity(1.1); }, 0.4), 1e-7);
  EXPECT_NEAR(Gaussian::LogSpreadScore(deviation),
              Slope([](double log) { return Gaussian{0.4, log}.LogDensity(1.1); }, -0.8), 1e-7);
}

}  // namespace
}  // namespace rlserve
