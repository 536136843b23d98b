// Objectives, advantages and distributions, on numbers worked by hand.
#include <cmath>
#include <numeric>

#include "agents/deep/on_policy/action_distribution.h"
#include "agents/deep/on_policy/rollout_buffer.h"
#include "core/archive.h"
#include "tests/agents/replay/rows.h"
#include "tests/status_matchers.h"

namespace rlserve {
namespace {

using ::testing::DoubleNear;
using ::testing::ElementsAre;
using ::testing::FieldsAre;
using ::testing::Pointwise;

TEST(ClippedGain, StopsPayingForAMoveInTheRightDirectionOnly) {
  EXPECT_THAT(ClippedGain(1.125, 2, 0.25), FieldsAre(2.25, 2.25));
  EXPECT_THAT(ClippedGain(1.5, 2, 0.25), FieldsAre(2.5, 0));
  EXPECT_THAT(ClippedGain(0.5, 2, 0.25), FieldsAre(1, 1));
  EXPECT_THAT(ClippedGain(0.5, -2, 0.25), FieldsAre(-1.5, 0));
  EXPECT_THAT(ClippedGain(1.5, -2, 0.25), FieldsAre(-3, -3));
}

// A state's number is its value, and the discount is 0.5.
class Advantages : public ::testing::Test {
 protected:
  void Add(const std::vector<Row>& rows) {
    const Transitions transitions = FromRows(spaces_, rows);
    for (int row = 0; row < transitions.rows(); ++row) rollout_.Add(transitions, row);
  }
  std::vector<double> At(double lambda, std::vector<double> ratios = {}, double max_weight = 1) {
    ratios.resize(rollout_.rows(), 1);
    std::vector<Importance> importances;
    for (const double ratio : ratios) importances.push_back(Importance::Of(ratio, max_weight, 1));
    std::vector<double> advantages(rollout_.rows());
    targets_.resize(rollout_.rows());
    rollout_.Appraise({rollout_.observations().leaf<double>(), rollout_.ends().leaf<double>(),
                       importances, 0.5, lambda},
                      advantages, targets_);
    return advantages;
  }

  const Spaces spaces_ = {Space::Box({0}, {100}, DType::kFloat64), Space::Discrete(2)};
  RolloutBuffer rollout_{spaces_};
  std::vector<double> targets_;
};

TEST_F(Advantages, BootstrapAtATimeLimitButNotAtAnEnd) {
  Add({{0, 0, 1, 10, false, true}, {0, 0, 1, 10, true, false}, {0, 0, 1, 10, true, true}});
  EXPECT_THAT(At(1), ElementsAre(6, 1, 1));
}

TEST_F(Advantages, MixErrorsByLambda) {
  // The one-step errors are 1 + 2 - 2, 2 + 3 - 4 and 4 + 4 - 6.
  Add({InLane(0, {2, 0, 1, 4}), InLane(0, {4, 0, 2, 6}), InLane(0, {6, 0, 4, 8})});
  EXPECT_THAT(At(0), ElementsAre(1, 1, 2));
  EXPECT_THAT(At(0.5), ElementsAre(1.375, 1.5, 2));
  EXPECT_THAT(At(1), ElementsAre(2, 2, 2));
  // A step that the policy would take half as often passes on half of its advantage.
  EXPECT_THAT(At(1, {1, 0.5, 1}), ElementsAre(1.5, 2, 2));
}

TEST(VTrace, WeighsAStepsOwnErrorAndTheLaterOnesApart) {
  // The error is 1 + 0.5 * 4 - 2, and the later ones come to 0.5 * 0.5 * 8.
  EXPECT_THAT(VTrace(1, 2, {4, 8}, Importance::Of(3, 2, 1), 0.5, 0.5), FieldsAre(3, 2 * 1 + 1 * 2));
  EXPECT_THAT(VTrace(1, 2, {4, 8}, Importance::Of(0.25, 2, 1), 0.5, 0.5), FieldsAre(3, 0.75));
  EXPECT_THAT(Importance::Of(3, 0.5, 1), FieldsAre(0.5, 0.5));
}

TEST(WeightedAdvantage, FavoursAnActionOnlyIfItHasBecomeLessLikely) {
  EXPECT_EQ(WeightedAdvantage(-2, 1, 0.5), -2);
  EXPECT_EQ(WeightedAdvantage(-2, 0.25, 0), -0.5);
  EXPECT_EQ(WeightedAdvantage(-2, 0.25, 0.5), -0.125);
}

TEST_F(Advantages, GiveTheTargetsOfVTraceWorkedByHand) {
  // With ratios of 4, 0.5 and 1.5 and limits of 2 and 1, rho is 2, 0.5, 1.5 and c is 1, 0.5, 1. The
  // errors are 1, 1 and 2, so by equation 1 of the paper:
  //   v2 = 6 + 1.5 * 2                                    = 9
  //   v1 = 4 + 0.5 * 1 + 0.5 * 0.5 * 3                    = 5.25
  //   v0 = 2 + 2 * 1 + 0.5 * 1 * 0.5 + 0.25 * 1 * 0.5 * 3 = 4.625
  // An advantage is the reward, plus half of the next target, less the value.
  Add({InLane(0, {2, 0, 1, 4}), InLane(0, {4, 0, 2, 6}), InLane(0, {6, 0, 4, 8, false, true})});
  EXPECT_THAT(At(1, {4, 0.5, 1.5}, 2), ElementsAre(1.625, 2.5, 2));
  EXPECT_THAT(targets_, ElementsAre(4.625, 5.25, 9));

  // After termination instead, the last error is 4 - 6.
  rollout_.Clear();
  Add({InLane(0, {2, 0, 1, 4}), InLane(0, {4, 0, 2, 6}), InLane(0, {6, 0, 4, 8, true})});
  EXPECT_THAT(At(1, {4, 0.5, 1.5}, 2), ElementsAre(0.875, -0.5, -2));
  EXPECT_THAT(targets_, ElementsAre(3.875, 3.75, 3));
}

TEST_F(Advantages, GiveTheNStepReturnWhenOnPolicy) {
  Random random(0);
  for (const bool terminated : {false, true}) {
    std::vector<Row> rows;
    for (double value = 7; rows.size() < 12; value = rows.back().next_state) {
      rows.push_back(InLane(0, {value, 0, random.Uniform(-9, 9), random.Uniform(0, 100)}));
    }
    rows.back().terminated = terminated;
    rollout_.Clear();
    Add(rows);
    At(1);
    for (int first = 0; first < 12; ++first) {
      double sum = terminated ? 0 : std::pow(0.5, 12 - first) * rows.back().next_state;
      for (int row = first; row < 12; ++row) sum += std::pow(0.5, row - first) * rows[row].reward;
      EXPECT_NEAR(targets_[first], sum, 1e-12);
    }
  }
}

TEST_F(Advantages, NeverReachIntoTheNextEpisode) {
  for (const bool terminated : {false, true}) {
    rollout_.Clear();
    Add({InLane(0, {0, 0, 1, 0}), InLane(0, {0, 0, 2, 8, terminated, !terminated}),
         InLane(0, {0, 0, 100, 0})});
    EXPECT_THAT(At(1), terminated ? ElementsAre(2, 2, 100) : ElementsAre(4, 6, 100));
  }
}

TEST_F(Advantages, KeepLanesAndUnrelatedRowsApartAndStopAtACut) {
  Add({InLane(5, {0, 0, 1, 0}), InLane(0, {0, 0, 64, 0}), InLane(5, {0, 0, 2, 4})});
  Add({{0, 0, 8, 0}, {0, 0, 16, 0}});
  rollout_.Cut(5);
  rollout_.Cut(9);
  RolloutBuffer restored(spaces_);
  ASSERT_OK(LoadFromBytes(SaveToBytes(rollout_), restored));
  rollout_ = restored;
  Add({InLane(5, {0, 0, 100, 0}), InLane(0, {0, 0, 32, 0})});
  EXPECT_THAT(At(1), ElementsAre(3, 80, 4, 8, 16, 100, 32));
  EXPECT_EQ(rollout_.lanes(), 2);
}

struct Distribution {
  explicit Distribution(const Space& space, std::vector<float> numbers, Flags legal = {})
      : distribution(Must(ActionDistribution::Of(space))),
        numbers(std::move(numbers)),
        legal(std::move(legal)),
        actions(space, 1),
        samples(space, 1) {}

  ActionDistribution::Parameters parameters() const {
    const std::span all(numbers);
    return {all.first(distribution.outputs()), all.subspan(distribution.outputs()), legal};
  }
  ActionDistribution::Likelihood Of(const std::vector<double>& sample) {
    samples.Write(0, sample);
    const Masks masks{static_cast<int>(legal.size()), legal};
    const int row = 0;
    distribution.Differentiate(
        {parameters().outputs, parameters().log_spreads, {&row, 1}, masks, samples}, likelihoods);
    return likelihoods.rows[0];
  }
  double Draw(bool greedy = false) {
    return distribution.Draw(parameters(), greedy, random, work, actions, samples, 0);
  }

  ActionDistribution distribution;
  std::vector<float> numbers;  // The outputs, and then the log-spreads.
  Flags legal;
  Batch actions;
  Batch samples;
  ActionDistribution::Workspace work;
  ActionDistribution::Likelihoods likelihoods;
  Random random;
};

TEST(ActionDistribution, LearnsFromTheSampleAndGivesTheEnvironmentTheClippedAction) {
  Distribution normal(Space::Box({-1}, {1}), {0, 0});
  EXPECT_NEAR(normal.Of({1.5}).log_probability, -2.0439, 1e-4);
  int beyond = 0;
  for (int draw = 0; draw < 2000; ++draw) {
    const double density = normal.Draw();
    const float sample = normal.samples.leaf<float>()[0];
    ASSERT_EQ(normal.actions.leaf<float>()[0], std::clamp(sample, -1.F, 1.F));
    ASSERT_NEAR(density, 0.398942 * std::exp(-sample * sample / 2), 1e-6);
    beyond += std::abs(sample) > 1;
  }
  EXPECT_NEAR(beyond, 2000 * 0.3173, 70);
}

TEST(ActionDistribution, CountsAnActionOnABoundAsTheWholeTail) {
  Distribution normal(Space::Box({100}, {300}), {0, 0});
  EXPECT_NEAR(normal.Of({300}).log_probability, std::log(0.158655), 1e-5);
  EXPECT_TRUE(normal.Of({300}).clipped);
  EXPECT_NEAR(normal.Of({350}).log_probability, -2.0439 - std::log(100), 1e-4);
  EXPECT_FALSE(normal.Of({350}).clipped);
}

TEST(ActionDistribution, DrawsMaskedAndRoundedPartsAsOftenAsItSays) {
  const Space space = Space::Tuple({Space::Box({4}, {6}, DType::kUint8), Space::Discrete(3, -1)});
  Distribution mixed(space, {9, 0, std::log(3.F), 0, 0}, {0, 1, 1});
  std::vector<double> expected;
  for (const double rounded : {0.308538, 0.382925, 0.308538}) {
    expected.insert(expected.end(), {0, rounded / 4, rounded * 3 / 4});
  }
  std::vector<double> listed;
  mixed.distribution.ListProbabilities(mixed.parameters(), false, mixed.work, listed);
  EXPECT_THAT(listed, Pointwise(DoubleNear(1e-6), expected));

  std::vector<double> seen(9);
  for (int draw = 0; draw < 10'000; ++draw) {
    const double probability = mixed.Draw();
    const int64_t index =
        3 * (mixed.actions.leaf<uint8_t>(0)[0] - 4) + mixed.actions.leaf<int64_t>(1)[0] + 1;
    ASSERT_NEAR(probability, expected.at(index), 1e-6);
    seen[index] += 1e-4;
  }
  EXPECT_THAT(seen, Pointwise(DoubleNear(0.015), expected));
  EXPECT_EQ(mixed.Draw(/*greedy=*/true), 1);
  EXPECT_EQ(mixed.actions.leaf<uint8_t>(0)[0], 5);
  EXPECT_EQ(mixed.actions.leaf<int64_t>(1)[0], 1);
}

TEST(ActionDistribution, HasTheGradientsOfFiniteDifferences) {
  const Space space =
      Space::Tuple({Space::Box({0, -INFINITY}, {10, INFINITY}), Space::MultiDiscrete({3, 2}),
                    Space::Box({0, 0}, {5, 1e6}, DType::kInt32), Space::MultiBinary({1})});
  Distribution mixed(space, std::vector<float>(7 + 4 + 4), {1, 0, 1, 1, 1, 1, 1});
  for (float& number : mixed.numbers) number = static_cast<float>(mixed.random.Uniform(-1, 1));
  for (const std::vector<double>& sample :
       {std::vector<double>{12, -0.5, 2, 0, 3, 4e5, 1}, {10, 1, 0, 1, 0, 1e6, 0}}) {
    mixed.Of(sample);
    const ActionDistribution::Likelihoods exact = mixed.likelihoods;
    for (size_t i = 0; i < mixed.numbers.size(); ++i) {
      constexpr float kStep = 1.F / 512;
      mixed.numbers[i] += kStep;
      const auto above = mixed.Of(sample);
      mixed.numbers[i] -= 2 * kStep;
      const auto below = mixed.Of(sample);
      mixed.numbers[i] += kStep;
      EXPECT_NEAR(exact.scores[i], (above.log_probability - below.log_probability) / 2 / kStep,
                  2e-3)
          << i;
      EXPECT_NEAR(exact.entropy_gradients[i], (above.entropy - below.entropy) / 2 / kStep, 2e-3);
    }
  }
}

TEST(ActionDistribution, StaysFiniteFarFromTheMean) {
  const Space space = Space::Tuple({Space::Box({-1}, {1}), Space::Box({0}, {9}, DType::kInt8)});
  for (const float mean : {-1e30F, 0.F, 1e30F}) {
    Distribution narrow(space, {mean, mean, -13, -13});
    EXPECT_GT(narrow.Draw(), 0);
    for (const std::vector<double>& sample : {std::vector<double>{3e38, 0}, {1, 2}, {-1, 9}}) {
      EXPECT_TRUE(std::isfinite(narrow.Of(sample).log_probability));
      for (const double slope : narrow.likelihoods.scores) EXPECT_LT(std::abs(slope), 1e7) << mean;
    }
  }
}

}  // namespace
}  // namespace rlserve
