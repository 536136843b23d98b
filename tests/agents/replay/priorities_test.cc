#include "agents/replay/priorities.h"

#include <cmath>
#include <map>

#include "core/archive.h"
#include "tests/status_matchers.h"

namespace rlserve {
namespace {

struct Tally {
  double share = 0;
  float weight = 0;
};

std::map<int64_t, Tally> Draw(const Priorities& priorities, double correction = 1) {
  constexpr int kBatches = 1000;
  constexpr int kRows = 13;
  Random random(0);
  std::vector<int64_t> numbers(kRows);
  std::vector<float> weights(kRows);
  std::map<int64_t, Tally> tallies;
  for (int batch = 0; batch < kBatches; ++batch) {
    priorities.Draw(random, correction, numbers, weights);
    for (int row = 0; row < kRows; ++row) {
      tallies[numbers[row]].share += 1.0 / (kBatches * kRows);
      tallies[numbers[row]].weight = weights[row];
    }
  }
  return tallies;
}

Priorities Holding(int capacity, int64_t begin, std::vector<double> values, double exponent = 1) {
  Priorities priorities(capacity, exponent);
  priorities.Follow(begin, begin + std::ssize(values));
  for (const double value : values) priorities.Set(begin++, value);
  return priorities;
}

TEST(Priorities, DrawInProportionAndWeighInInverseProportion) {
  for (const int capacity : {4, 9, 1000}) {
    auto tallies = Draw(Holding(capacity, 7, {1, 1, 2, 4}));
    const Tally expected[] = {{0.125, 1}, {0.125, 1}, {0.25, 0.5}, {0.5, 0.25}};
    for (int i = 0; i < 4; ++i) {
      EXPECT_NEAR(tallies[7 + i].share, expected[i].share, 0.004);
      EXPECT_EQ(tallies[7 + i].weight, expected[i].weight);
    }
    EXPECT_EQ(tallies.size(), 4);
  }
}

TEST(Priorities, ApplyBothExponents) {
  auto tallies = Draw(Holding(2, 0, {1, 256}, 0.25), 0.5);
  EXPECT_NEAR(tallies[1].share, 0.8, 0.004);
  EXPECT_EQ(tallies[1].weight, 0.5);
}

TEST(Priorities, GiveANewRecordTheHighestAndForgetTheOldest) {
  Priorities priorities = Holding(5, 0, {1, 1, 2, 4});
  priorities.Follow(0, 5);
  EXPECT_EQ(priorities.total(), 12);
  for (const int number : {3, 4}) priorities.Set(number, 1);
  priorities.Follow(1, 6);
  EXPECT_EQ(priorities.total(), 1 + 2 + 1 + 1 + 2);
  EXPECT_FALSE(Draw(priorities).contains(0));
  priorities.Follow(100, 103);
  EXPECT_EQ(priorities.total(), 6);
  EXPECT_EQ(Draw(priorities).begin()->first, 100);
}

TEST(Priorities, NeitherDriftNorDrawAnEmptySlot) {
  Priorities priorities = Holding(1000, 0, std::vector<double>(10, 1));
  Random random(0);
  int64_t drawn = 0;
  float weight = 0;
  for (int change = 0; change < 1'000'000; ++change) {
    priorities.Set(random.Below(10), std::pow(10, random.Uniform(-6, 6)));
    priorities.Draw(random, 1, {&drawn, 1}, {&weight, 1});
    ASSERT_TRUE(drawn >= 0 && drawn < 10) << drawn;
  }
  for (int number = 0; number < 10; ++number) priorities.Set(number, 1);
  EXPECT_NEAR(priorities.total(), 10, 1e-9);
  EXPECT_EQ(Draw(priorities).size(), 10);
}

TEST(Priorities, AreRestoredOnlyIfTheyFit) {
  Priorities original = Holding(5, 13, {1, 3, 2, 4}), restored(5, 1), small(3, 1);
  ASSERT_OK(LoadFromBytes(SaveToBytes(original), restored));
  EXPECT_EQ(restored.total(), 10);
  EXPECT_EQ(Draw(restored)[14].share, Draw(original)[14].share);
  EXPECT_THAT(LoadFromBytes(SaveToBytes(original), small),
              Fails(absl::StatusCode::kDataLoss, "priorities"));
}

}  // namespace
}  // namespace rlserve
