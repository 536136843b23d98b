#include "envs/batched.h"

#include <set>

#include "tests/envs/driver.h"

namespace rlserve {
namespace {

using testing::ElementsAre;

// Counts from 0 and pays 1 for each step. It terminates on reaching the number given as its action.
struct Counter : Dynamics {
  using State = int64_t;

  void Reset(State& state, const Start&, Random&) const { state = 0; }
  StepResult Step(State& state, Action action, Random&) const { return {1, ++state == action}; }
  void Observe(const State& state, Observations& observations, int row) const {
    observations.values.leaf<int64_t>()[row] = state;
  }
  bool Valid(const State&, bool) const { return true; }
};

Driver Counters(const VectorOptions& options, int time_limit = 0) {
  const EnvSpec spec = {.id = "Counter",
                        .spaces = {Space::Discrete(100), Space::Discrete(100)},
                        .max_episode_steps = time_limit};
  Driver driver(*Batched(spec, Counter()), options);
  EXPECT_OK(driver.Reset(0));
  return driver;
}

std::vector<int64_t> Counts(const Observations& observations) {
  const auto counts = observations.values.leaf<int64_t>();
  return {counts.begin(), counts.end()};
}

TEST(Batched, SameStepKeepsTheFinalObservationOfATruncatedEpisode) {
  Driver driver = Counters({.autoreset = Autoreset::kSameStep}, 3);
  for (int step = 0; step < 3; ++step) ASSERT_OK(driver.Step({0}));
  EXPECT_THAT(Counts(driver.last.final_observations), ElementsAre(3));
  EXPECT_THAT(Counts(driver.last.observations), ElementsAre(0));
  EXPECT_THAT(driver.last.truncated, ElementsAre(true));
  EXPECT_THAT(driver.last.terminated, ElementsAre(false));
  EXPECT_THAT(driver.last.rewards, ElementsAre(1));
}

TEST(Batched, AnEpisodeCanBeBothTerminatedAndTruncated) {
  Driver driver = Counters({}, 1);
  ASSERT_OK(driver.Step({1}));
  EXPECT_TRUE(driver.last.terminated[0] && driver.last.truncated[0]);
}

TEST(Batched, NextStepSpendsAStepOnEachReset) {
  for (const auto& [mode, transitions] :
       {std::pair(Autoreset::kNextStep, 17), std::pair(Autoreset::kSameStep, 24)}) {
    Driver driver = Counters({.size = 2, .autoreset = mode});
    double paid = 0;
    for (int step = 0; step < 12; ++step) {
      ASSERT_OK(driver.Step({2, 3}));
      paid += driver.last.rewards[0] + driver.last.rewards[1];
    }
    EXPECT_EQ(paid, transitions);
  }
}

TEST(Batched, WithoutAutoresetAnEndedCopyStopsTheBatchUntilItIsReset) {
  Driver driver = Counters({.size = 2, .autoreset = Autoreset::kDisabled});
  ASSERT_OK(driver.Step({0, 1}));
  EXPECT_THAT(driver.Step({0, 0}), Fails(kNotNow, "environment 1"));
  const Flags second = {0, 1};
  ASSERT_OK(driver.batch->Reset({.only = second}, driver.last.observations));
  EXPECT_THAT(Counts(driver.last.observations), ElementsAre(1, 0));
  ASSERT_OK(driver.Step({0, 0}));
  EXPECT_THAT(Counts(driver.last.observations), ElementsAre(2, 1));
}

TEST(Batched, TheFallbackLimitYieldsToTheEnvironmentsOwn) {
  for (const int own : {0, 2}) {
    Driver driver = Counters({.fallback_episode_steps = 1}, own);
    ASSERT_OK(driver.Step({0}));
    EXPECT_EQ(driver.last.truncated[0], own == 0);
  }
}

TEST(Batched, NeedsAWholeResetFirst) {
  Driver driver(*Must(Make("CartPole-v1")), {.size = 2});
  EXPECT_THAT(driver.Step({0, 0}), Fails(kNotNow, "must be reset"));
  const Flags first = {1, 0};
  EXPECT_THAT(driver.batch->Reset({.only = first}, driver.last.observations),
              Fails(kNotNow, "every environment"));
  EXPECT_THAT(driver.batch->Reset({.only = std::span(first).first(1)}, driver.last.observations),
              Fails(kInvalid, "only has 1 entries"));
}

TEST(Batched, CopiesStartDifferentlyAndOnlyASeedRepeatsThem) {
  const auto starts = [](bool seeded) {
    Driver driver(*Must(Make("CartPole-v1")), {.size = 8});
    EXPECT_OK(seeded ? driver.Reset(0) : driver.batch->Reset({}, driver.last.observations));
    std::set<std::vector<double>> rows;
    for (int row = 0; row < 8; ++row) rows.insert(Row(driver.last.observations.values, row));
    EXPECT_EQ(rows.size(), 8);
    return rows;
  };
  EXPECT_EQ(starts(true), starts(true));
  EXPECT_NE(starts(false), starts(false));
}

TEST(Batched, BadResetOptionsChangeNothing) {
  Driver driver(*Must(Make("CartPole-v1")));
  ASSERT_OK(driver.Reset(0));
  const std::string before = driver.batch->Snapshot();
  EXPECT_THAT(driver.Reset(1, {{"hihg", 1}}), Fails(kInvalid, "'high'?"));
  EXPECT_THAT(driver.Reset(1, {{"low", 1}}), Fails(kInvalid, "above high"));
  EXPECT_THAT(driver.Reset(1, {{"high", NAN}}), Fails(kInvalid, "from -1000 to 1000"));
  EXPECT_EQ(driver.batch->Snapshot(), before);
}

TEST(Batched, AnActionThatAStateLacksChangesNothing) {
  Driver driver(*Must(Make("MaximizationBias-v0")), {.size = 2});
  ASSERT_OK(driver.Reset(0));
  const std::string before = driver.batch->Snapshot();
  EXPECT_THAT(driver.Step({0, 5}), Fails(kInvalid, "actions[1] is 5"));
  EXPECT_EQ(driver.batch->Snapshot(), before);
}

TEST(Batched, RefusesAnImpossibleSize) {
  const auto env = Must(Make("CartPole-v1"));
  EXPECT_THAT(env->MakeVector({.size = 0}), Fails(kInvalid, "at least 1"));
  EXPECT_THAT(env->MakeVector({.size = INT32_MAX}), Fails(kTooLarge, "at most"));
  EXPECT_THAT(
      Must(Make("Bandit-v0", R"({"arms": 10000, "drift": 1})"))->MakeVector({.size = 20000}),
      Fails(kTooLarge, "at most"));
}

TEST(Batched, TakesOnlyItsOwnKindOfSnapshot) {
  const auto env = Must(Make("Pendulum-v1"));
  Driver driver(*env);
  const auto restore = [&](const std::string& snapshot) {
    return driver.batch->Restore(snapshot, driver.last.observations);
  };
  const auto from = [&](const Env& other, const VectorOptions& options = {}) {
    return restore(Driver(other, options).batch->Snapshot());
  };
  EXPECT_OK(from(*env));
  EXPECT_THAT(from(*Must(Make("MountainCar-v0"))), Fails(kInvalid, "'MountainCar-v0'"));
  EXPECT_THAT(from(*Must(Make("Pendulum-v1", R"({"g": 9})"))), Fails(kInvalid, "other options"));
  EXPECT_THAT(from(*env, {.size = 2}), Fails(kInvalid, "2 environments"));
  EXPECT_THAT(from(*env, {.autoreset = Autoreset::kDisabled}), Fails(kInvalid, "autoreset"));
  std::string flipped = driver.batch->Snapshot();
  flipped[flipped.size() - 10] ^= 1;
  EXPECT_THAT(restore(flipped), Fails(kInvalid, "damaged"));
  EXPECT_THAT(restore(""), Fails(kInvalid, "damaged"));
}

}  // namespace
}  // namespace rlserve
