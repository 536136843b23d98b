#include "envs/pack.h"

#include <cmath>
#include <limits>
#include <vector>

#include "tests/envs/driver.h"

namespace rlserve {
namespace {

TEST(Pack, GivesSinesAndCosinesWithinTheLastPlace) {
  const auto near = [](double found, long double exact) {
    return std::abs(found - exact) <= std::numeric_limits<double>::epsilon() * std::abs(exact);
  };
  for (double angle = -1; angle < 1; angle += 1e-3) {
    const auto [sine, cosine] = SineAndCosine(angle);
    EXPECT_TRUE(near(sine, std::sin(static_cast<long double>(angle)))) << angle;
    EXPECT_TRUE(near(cosine, std::cos(static_cast<long double>(angle)))) << angle;
  }
}

// Two packs and a remainder. The wider start mixes large angles with small ones.
TEST(Pack, MovesEachCopyAsItWouldMoveAlone) {
  constexpr int kSize = 2 * Pack::kSize + 3;
  const std::shared_ptr<const Env> env = Must(Make("CartPole-v1", R"({"max_episode_steps": 25})"));
  for (const Autoreset autoreset : {Autoreset::kNextStep, Autoreset::kSameStep}) {
    for (const double bound : {0.05, 0.6}) {
      Driver batch(*env, {.size = kSize, .autoreset = autoreset});
      ASSERT_OK(batch.Reset(7, {{"low", -bound}, {"high", bound}}));
      std::vector<Driver> singles;
      for (int row = 0; row < kSize; ++row) {
        singles.emplace_back(*env, VectorOptions{.autoreset = autoreset});
        ASSERT_OK(singles.back().Reset(7 + row, {{"low", -bound}, {"high", bound}}));
      }
      Random random(1);
      for (int step = 0; step < 60; ++step) {
        std::vector<double> actions(kSize);
        for (double& action : actions) action = random.Below(2);
        ASSERT_OK(batch.Step(actions));
        for (int row = 0; row < kSize; ++row) {
          ASSERT_OK(singles[row].Step({actions[row]}));
          const Timestep& alone = singles[row].last;
          ASSERT_EQ(Row(batch.last.observations.values, row), Row(alone.observations.values));
          ASSERT_EQ(batch.last.rewards[row], alone.rewards[0]);
          ASSERT_EQ(batch.last.terminated[row], alone.terminated[0]);
          ASSERT_EQ(batch.last.truncated[row], alone.truncated[0]);
        }
        // Observations are rounded, but a snapshot has a copy's four doubles before its checksum.
        const std::string first = singles[0].batch->Snapshot();
        ASSERT_THAT(batch.batch->Snapshot(),
                    testing::HasSubstr(first.substr(first.size() - 36, 32)));
      }
    }
  }
}

}  // namespace
}  // namespace rlserve
