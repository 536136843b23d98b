#include <atomic>
#include <cmath>
#include <thread>

#include "core/archive.h"
#include "tests/agents/deep/subject.h"
#include "tests/agents/nn/allocation_counter.h"

namespace rlserve {
namespace {

using ::testing::DoubleNear;
using ::testing::Pointwise;

class EachPreset : public ::testing::TestWithParam<const char*> {};
INSTANTIATE_TEST_SUITE_P(, EachPreset, ::testing::Values("dqn", "rainbow"),
                         [](const auto& info) { return info.param; });

TEST_P(EachPreset, BootstrapsAtTruncationOnlyAndInAnyUnits) {
  for (const double unit : {1e-9, 1.0, 1e9}) {
    Dqn dqn("{}", {Space::Box({0}, {INFINITY}), Space::Discrete(3)}, GetParam());
    dqn.Learn(Paying(unit, {10 * unit, 0, 0},
                     {{0, 0, unit, unit, /*terminated=*/false, /*truncated=*/true},
                      {0, 1, unit, unit, true, false},
                      {0, 2, unit, unit, true, true}}));
    EXPECT_THAT(dqn.Values(0), Pointwise(DoubleNear(0.1 * unit), {6 * unit, unit, unit}));
  }
}

TEST(Dqn, IgnoresIllegalActionsInTheTarget) {
  for (const std::string double_q : {"true", "false"}) {
    Dqn dqn(R"({"double_q": )" + double_q + "}");
    std::vector<Row> rows = Paying(1, {100, 2, 4});
    for (Row& row : rows) row.next_mask = {0, 0, 0};
    rows.push_back({.reward = 1, .next_state = 1, .next_mask = {0, 1, 1}});
    dqn.Learn(rows);
    EXPECT_NEAR(dqn.Values(0)[0], 3, 0.3);
  }
}

TEST(Dqn, ExploresOnlyLegalActions) {
  Dqn dqn(R"({"epsilon": 0.2})");
  dqn.Learn(Paying(0, {9, 3, 1}), 2000);
  constexpr int kRows = 10'000;
  const Batch observations = dqn.Observations(0, kRows);
  Masks masks;
  for (int row = 0; row < kRows; ++row) masks.Append({3, {0, 1, 1}}, 0);
  const std::vector<double> expected = {0, 0.9, 0.1};
  EXPECT_THAT(dqn.learner->policy().Estimate({dqn.Observations(0), masks}).probabilities,
              Pointwise(DoubleNear(1e-12), expected));

  Random random(0);
  Decisions decisions(kSpaces.action);
  dqn.learner->policy().Act({observations, masks}, random, decisions);
  std::vector<double> shares(3);
  for (int row = 0; row < kRows; ++row) {
    const int64_t action = decisions.actions.leaf<int64_t>()[row];
    ASSERT_NEAR(decisions.probabilities[row], expected[action], 1e-12);
    shares[action] += 1.0 / kRows;
  }
  EXPECT_THAT(shares, Pointwise(DoubleNear(0.01), expected));
}

TEST(Dqn, ScoutsOnlyWhileNothingHappens) {
  // How often exploring favours an action that greedy does not, as the rows go by.
  const auto disagreements = [](Dqn& dqn, const Row& row) {
    int count = 0;
    const Batch observations = dqn.Observations(0);
    Random random(0);
    Decisions decisions(kSpaces.action);
    for (int turn = 0; turn < 40; ++turn) {
      dqn.Learn({row}, 30);
      const Policy& policy = dqn.learner->policy();
      const Estimates exploring = policy.Estimate({observations, {}});
      const Estimates greedy = policy.Estimate({observations, {}, true});
      EXPECT_EQ(exploring.action_values, greedy.action_values);
      EXPECT_EQ(dqn.learner->Freeze()->Estimate({observations, {}}).probabilities,
                exploring.probabilities);
      policy.Act({observations, {}}, random, decisions);
      EXPECT_EQ(decisions.probabilities[0],
                exploring.probabilities[decisions.actions.leaf<int64_t>()[0]]);
      count += exploring.probabilities != greedy.probabilities;
    }
    return count;
  };
  Dqn dqn(R"({"epsilon": 0, "scout_steps": 30})");
  EXPECT_GT(disagreements(dqn, {.reward = -1, .truncated = true}), 5);
  EXPECT_EQ(disagreements(dqn, {.reward = -1, .terminated = true}), 0);
}

TEST(Dqn, KeepsItsPaceHoweverRowsAreBatched) {
  const std::string json = R"({"update_interval": 4, "target_interval": 10, "warmup_steps": 0})";
  const Transitions all = FromRows(kSpaces, Paying(1, {1, 2, 3}, {{.next_state = 1}}), 25);
  std::vector<std::string> states;
  for (const int size : {1, 4, 100}) {
    Dqn dqn(json);
    for (int row = 0; row < 100; row += size) {
      ASSERT_OK(dqn.learner->Learn(all.Slice(row, row + size)));
    }
    EXPECT_EQ(dqn.Statistic("target_copies"), 10);
    EXPECT_EQ(dqn.Statistic("replay_size"), 100);
    EXPECT_EQ(dqn.learner->Report().updates, 25);
    states.push_back(SaveToBytes(*dqn.learner));
    EXPECT_TRUE(states.back() == states.front());
  }
}

TEST(Dqn, SumsSeveralStepsOfOneLaneAndOneEpisode) {
  for (const bool terminated : {false, true}) {
    Dqn dqn(R"({"n_step": 3})");
    const std::vector<Row> other = InLane(1, Paying(2, {8, 8, 8}));
    dqn.Learn({{.state = 0, .reward = 1, .next_state = 1, .lane = 0},
               other[0],
               {1, 0, 2, 2, terminated, !terminated, {}, 0},
               other[1],
               {.state = 3, .reward = 100, .terminated = true, .lane = 0},
               other[2]});
    EXPECT_NEAR(dqn.Values(0)[0], terminated ? 2 : 4, 0.3);
    EXPECT_NEAR(dqn.Values(1)[0], terminated ? 2 : 6, 0.3);
  }
}

TEST(Dqn, ValuesARareLargeRewardAtItsMeanUnlessHuberCutsItShort) {
  std::vector<Row> rows = {{.reward = 1000, .terminated = true}};
  for (int i = 0; i < 49; ++i) rows = Paying(0, {0, 10}, rows);
  Dqn by_default, cut_short(R"({"huber_threshold": 0.1})");
  for (Dqn* dqn : {&by_default, &cut_short}) dqn->Learn(rows, 20'000);
  EXPECT_NEAR(by_default.Values(0)[0], 20, 4);
  EXPECT_LT(cut_short.Values(0)[0], 5);
}

TEST(Dqn, LearnsCompoundActions) {
  const Spaces spaces = {Space::Discrete(1), Space::MultiDiscrete({2, 3}, {-1, 5})};
  Dqn dqn("{}", spaces);
  Transitions rows =
      FromRows({spaces.observation, Space::Discrete(1)}, {{.terminated = true}}, 3000);
  rows.actions = Batch(spaces.action, rows.rows());
  for (int row = 0; row < rows.rows(); ++row) {
    rows.actions.Write(row, std::vector<double>{row % 2 - 1.0, row % 3 + 5.0});
    rows.rewards[row] = row % 2 + row % 3;
  }
  ASSERT_OK(dqn.learner->Learn(rows));
  Random random(0);
  Decisions decisions(spaces.action);
  dqn.learner->policy().Act({Batch(spaces.observation, 1), {5, {1, 1, 1, 1, 0}}, true}, random,
                            decisions);
  EXPECT_THAT(decisions.actions.leaf<int64_t>(), testing::ElementsAre(0, 6));
}

TEST_P(EachPreset, LearnsFromRememberedRowsOnlyWhenItRehearses) {
  Dqn dqn(R"({"update_interval": 2, "warmup_steps": 500})", kSpaces, GetParam());
  EXPECT_TRUE(dqn.learner->traits().off_policy);
  const auto rows = Paying(1, {10, 0, 0}, Paying(0, {}, {{.reward = 1, .next_state = 1}}));
  ASSERT_OK(dqn.learner->Remember(FromRows(kSpaces, rows, 150)));
  EXPECT_EQ(dqn.Statistic("replay_size"), 600);
  EXPECT_EQ(dqn.learner->Report().updates, 0);
  ASSERT_OK(dqn.learner->Rehearse(4000));
  EXPECT_EQ(dqn.Statistic("replay_size"), 600);
  EXPECT_EQ(dqn.learner->Report().updates, 2000);
  EXPECT_NEAR(dqn.Values(0)[0], 6, 0.2);
}

TEST_P(EachPreset, GoesOnBitForBitAfterBeingSaved) {
  const std::string json =
      R"({"n_step": 3, "replay_capacity": 50, "warmup_steps": 10, "scout_steps": 7})";
  const Spaces spaces = {Space::Box({0}, {9}), Space::Discrete(3)};
  const auto rows = InLane(2, {{0, 0, 1, 1}, {1, 1, 1, 2}, {2, 2, 1, 0}});
  Dqn original(json, spaces, GetParam()), restored(json, spaces, GetParam());
  original.Learn(rows, 135);
  RecordLog& log = *original.learner->log();
  Archive writer;
  log.SerializeRecords(log.begin(), log.end(), writer);
  const std::string records = writer.Take();
  Archive reader(records);
  restored.learner->log()->SerializeRecords(log.begin(), log.end(), reader);
  ASSERT_OK(reader.Finish());
  ASSERT_OK(LoadFromBytes(SaveToBytes(*original.learner), *restored.learner));
  EXPECT_EQ(restored.Values(1), original.Values(1));

  const auto frozen = original.learner->Freeze();
  const std::vector<double> before = original.Values(1);
  for (Dqn* dqn : {&original, &restored}) dqn->Learn(rows, 300);
  EXPECT_TRUE(SaveToBytes(*restored.learner) == SaveToBytes(*original.learner));
  EXPECT_NE(original.Values(1), before);
  const auto thawed = restored.learner->Freeze();
  ASSERT_OK(LoadFromBytes(SaveToBytes(*frozen), *thawed));
  EXPECT_EQ(thawed->Estimate({original.Observations(1), {}}).action_values, before);
}

TEST_P(EachPreset, ReportsDivergenceAndKeepsItsLastGoodPolicy) {
  Dqn dqn("{}", kSpaces, GetParam());
  dqn.Learn(Paying(0, {9, 3, 1}), 2000);
  EXPECT_THAT(dqn.learner->Learn(FromRows(kSpaces, Paying(0, {1e308}), 1000)),
              Fails(absl::StatusCode::kFailedPrecondition, "diverged"));
  EXPECT_THAT(dqn.Values(0), Pointwise(DoubleNear(0.2), {9, 3, 1}));
}

TEST(Dqn, BlamesTheLearningRateWhenItsWeightsOverflow) {
  Dqn reckless(R"({"optimizer": "sgd", "learning_rate": 1e4, "max_gradient_norm": 0,
                   "loss": "squared"})");
  EXPECT_THAT(reckless.learner->Learn(FromRows(kSpaces, Paying(0, {9, 3, 1}), 1000)),
              Fails(absl::StatusCode::kFailedPrecondition, "learning_rate"));
  for (const double value : reckless.Values(0)) EXPECT_TRUE(std::isfinite(value));
  EXPECT_TRUE(std::isfinite(reckless.Statistic("loss")));
}

TEST_P(EachPreset, ActsAndLearnsWithoutAllocating) {
  Dqn dqn(R"({"n_step": 3, "replay_capacity": 64, "warmup_steps": 0})", kSpaces, GetParam());
  const Transitions rows = FromRows(kSpaces, InLane(0, {{0, 0, 1, 1}, {1, 1, 2, 0}}), 100);
  Random random(0);
  Decisions decisions(kSpaces.action);
  const auto step = [&] {
    dqn.learner->policy().Act({rows.observations, {}}, random, decisions);
    EXPECT_TRUE(dqn.learner->Learn(rows).ok());
  };
  EXPECT_GT(AllocationsDuring(step), 0);
  EXPECT_EQ(AllocationsDuring(step), 0);
}

TEST(Dqn, AnswersEachQueryFromOneCopyWhileLearning) {
  Dqn dqn(R"({"warmup_steps": 0, "update_interval": 1})");
  std::atomic<bool> done = false;
  std::jthread reader([&] {
    const Batch observations = dqn.Observations(0, 1000);
    while (!done) {
      const auto values = dqn.learner->policy().Estimate({observations, {}}).state_values;
      ASSERT_NEAR(values.front(), values.back(), 1e-5);
    }
  });
  for (int i = 0; i < 1000; ++i) dqn.Learn(Paying(0, {1.0 * i, 0}), 2);
  done = true;
}

TEST(Dqn, RefusesWhatItCannotHold) {
  using enum absl::StatusCode;
  EXPECT_THAT(TryDqn("{}", {Space::Discrete(2), Space::Box({0}, {1})}),
              Fails(kInvalidArgument, "actions"));
  EXPECT_THAT(TryDqn(R"({"hidden": [4096, 4096, 4096]})", kSpaces),
              Fails(kResourceExhausted, "parameters"));
  EXPECT_THAT(TryDqn(R"({"batch_size": 4096})", {Space::Discrete(100'000), kSpaces.action}),
              Fails(kResourceExhausted, "batch_size"));
}

}  // namespace
}  // namespace rlserve
