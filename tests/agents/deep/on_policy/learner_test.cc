// The ppo, a2c and impala learners, through the interface that hosting uses.
#include <cmath>
#include <functional>
#include <numeric>

#include "agents/registry.h"
#include "core/archive.h"
#include "core/team.h"
#include "tests/agents/learners.h"
#include "tests/agents/nn/allocation_counter.h"
#include "tests/agents/replay/rows.h"
#include "tests/status_matchers.h"

namespace rlserve {
namespace {

using absl::StatusCode;
using ::testing::DoubleNear;
using ::testing::ElementsAre;
using Numbers = std::vector<double>;

const Spaces kSmall = {Space::Discrete(2), Space::Discrete(2)};

absl::StatusOr<std::unique_ptr<Learner>> Make(const std::string& name, const std::string& json,
                                              const Spaces& spaces, Team* team = nullptr) {
  return MakeLearner(name, {spaces, team}, {R"({"discount": 0.5, "seed": 0})", json});
}

// An agent whose episodes are one step long, and whose observation is 0 or 1.
struct Player {
  Player(const std::string& name, const std::string& json = "{}", const Spaces& spaces = kSmall,
         Team* team = nullptr)
      : spaces(spaces), learner(Must(Make(name, json, spaces, team))), decisions(spaces.action) {}

  Batch States(int rows) const { return FromRows(kSmall, {{0}, {1}}, rows / 2).observations; }
  Masks MasksOf(int rows) const {
    Masks masks;
    for (int row = 0; row < rows; ++row) masks.Append({static_cast<int>(mask.size()), mask}, 0);
    return masks;
  }

  // Chooses all the actions first, and is then told what they paid.
  void Play(int rows, const std::function<double(int, const Numbers&)>& reward) {
    Transitions steps(spaces);
    steps.observations = steps.next_observations = States(rows);
    steps.masks = MasksOf(rows);
    learner->policy().Act({steps.observations, steps.masks}, random, decisions);
    steps.actions = decisions.drawn();
    steps.behavior_probabilities = decisions.probabilities;
    steps.terminated = steps.truncated = Flags(rows, 1);
    steps.lanes.resize(rows);
    for (int row = 0; row < rows; ++row) steps.rewards.push_back(reward(row % 2, Action(row)));
    ASSERT_OK(learner->Learn(steps));
  }

  Numbers Action(int row) const {
    Numbers action(spaces.action.size());
    decisions.actions.Read(row, action);
    return action;
  }
  Numbers Greedy(int state) {
    learner->policy().Act({States(2), MasksOf(2), true}, random, decisions);
    return Action(state);
  }
  Estimates Beliefs() const { return learner->policy().Estimate({States(2), {}}); }
  double Statistic(const std::string& name) const { return StatisticOf(*learner, name); }

  Spaces spaces;
  std::unique_ptr<Learner> learner;
  Decisions decisions;
  Flags mask;
  Random random;
};

class EachPreset : public ::testing::TestWithParam<std::string> {
 protected:
  // impala takes a quarter as many gradient steps as a2c, at half the rate.
  static int Rounds(int count) { return GetParam() == "impala" ? 8 * count : count; }
};
INSTANTIATE_TEST_SUITE_P(, EachPreset, ::testing::Values("ppo", "a2c", "impala"),
                         [](const auto& info) { return info.param; });

TEST_P(EachPreset, LearnsEveryPartOfAMixedActionWithinItsMask) {
  const Space actions = Space::Dict({{"gear", Space::Discrete(3, -1)},
                                     {"heat", Space::Box({100}, {300})},
                                     {"order", Space::Box({0}, {4}, DType::kInt32)},
                                     {"route", Space::MultiDiscrete({3}, {5})},
                                     {"valve", Space::MultiBinary({1})}});
  Player player(GetParam(), R"({"hidden": [16]})", {kSmall.observation, actions});
  player.mask = {1, 1, 1, 1, 1, 0, 1, 1};
  for (int round = 0; round < Rounds(800); ++round) {
    player.Play(64, [](int state, const Numbers& action) {
      EXPECT_NE(action[3], 7);
      return (action[0] == 2 * state - 1) - std::abs(action[1] - 150 - 100 * state) / 50 -
             std::abs(action[2] - 1 - 2 * state) + action[3] + (action[4] == state);
    });
  }
  EXPECT_THAT(player.Greedy(0), ElementsAre(-1, DoubleNear(150, 10), 1, 6, 0));
  EXPECT_THAT(player.Greedy(1), ElementsAre(1, DoubleNear(250, 10), 3, 6, 1));
}

TEST_P(EachPreset, LearnsTheSamePolicyInAnyUnitsAndReportsValuesInThem) {
  std::vector<double> chances;
  for (const double unit : {1e-9, 1.0, 1e12}) {
    Player player(GetParam(), R"({"hidden": [16]})");
    for (int round = 0; round < Rounds(300); ++round) {
      player.Play(64, [&](int state, const Numbers& action) {
        return unit * (100 + 4 * state + (action[0] == state));
      });
    }
    EXPECT_THAT(player.Beliefs().state_values, ElementsAre(DoubleNear(101 * unit, 0.2 * unit),
                                                           DoubleNear(105 * unit, 0.2 * unit)));
    chances.push_back(player.Beliefs().probabilities[0]);
  }
  EXPECT_GT(chances[1], 0.9);
  EXPECT_THAT(chances, ::testing::Each(DoubleNear(chances[1], 0.01)));
}

TEST(OnPolicy, WeighsDownWhatAnOlderPolicyChoseMoreOften) {
  // The policy stays near even odds, and so is worth 0.5. The one that acted was worth 0.9.
  Player player("a2c", R"({"learning_rate": 0, "critic_learning_rate": 0.003, "hidden": [],
                           "rollout_steps": 10, "normalize_values": false})");
  std::vector<Row> rows(9, {.action = 1, .reward = 1, .terminated = true});
  rows.push_back({.action = 0, .reward = 0, .terminated = true});
  Transitions steps = FromRows(kSmall, rows, 1000);
  for (const double reward : steps.rewards) {
    steps.behavior_probabilities.push_back(reward == 1 ? 0.9 : 0.1);
  }
  ASSERT_OK(player.learner->Learn(steps));
  // Weights stop at 1, so the shares are 0.5 and 0.1.
  EXPECT_NEAR(player.Statistic("importance_weight"), 0.6, 0.01);
  EXPECT_NEAR(player.Beliefs().state_values[0], 0.5 / 0.6, 0.01);
}

TEST(Impala, LearnsItsOwnPolicysValueFromAnothersActionsIfWeightsAreNotLimited) {
  // As above, but weights of 5/9 and 5 make the shares even.
  Player player("impala", R"({"learning_rate": 0, "critic_learning_rate": 0.003, "hidden": [],
      "rollout_steps": 10, "normalize_values": false, "max_importance_weight": 100})");
  std::vector<Row> rows(9, {.action = 1, .reward = 1, .terminated = true});
  rows.push_back({.action = 0, .reward = 0, .terminated = true});
  Transitions steps = FromRows(kSmall, rows, 1000);
  EXPECT_THAT(player.learner->Check(steps),
              Fails(StatusCode::kInvalidArgument, "behavior_probabilities"));
  for (const double reward : steps.rewards) {
    steps.behavior_probabilities.push_back(reward == 1 ? 0.9 : 0.1);
  }
  ASSERT_OK(player.learner->Learn(steps));
  EXPECT_NEAR(player.Beliefs().state_values[0], 0.5, 0.01);
}

TEST(OnPolicy, UpdatesOnTheTotalAndWaitsForNoLane) {
  Player player("ppo", R"({"rollout_steps": 10, "lane_steps": 4})");
  const auto send = [&](int lane, int count) {
    EXPECT_OK(player.learner->Learn(FromRows(kSmall, {{.reward = 1, .lane = lane}}, count)));
    return player.Statistic("rollouts");
  };
  EXPECT_EQ(send(7, 1), 0);
  EXPECT_EQ(send(0, 8), 0);
  EXPECT_EQ(send(0, 1), 1);
  // Five lanes make a rollout of 20 steps, although four of them then fall silent.
  for (int lane = 1; lane < 5; ++lane) send(lane, 1);
  EXPECT_EQ(send(0, 15), 1);
  EXPECT_EQ(send(0, 1), 2);
  EXPECT_EQ(send(0, 10), 3);
}

TEST(OnPolicy, ReportsWhatItHoldsForItsLanes) {
  Player player("ppo", R"({"rollout_steps": 10, "lane_steps": 1, "memory": 16})");
  const auto send = [&](int count) {
    EXPECT_OK(player.learner->Learn(FromRows(kSmall, {{.reward = 1, .lane = 999}}, count)));
    return player.learner->Report().lane_bytes;
  };
  // An update empties the rollout, which leaves the lanes' states, here and in a checkpoint.
  constexpr int64_t kStates = 2 * 1000 * 16 * sizeof(float);
  EXPECT_GT(send(9), kStates);
  EXPECT_EQ(send(1), kStates);
}

TEST(OnPolicy, StopsTheActorOnceItHasMovedTooFar) {
  const auto chance_after = [](const std::string& limit) {
    Player player("ppo", R"({"rollout_steps": 256, "epochs": 50, "clip_range": 100,
                             "max_divergence": )" +
                             limit + "}");
    player.Play(256, [](int /*state*/, const Numbers& action) { return action[0]; });
    return player.Beliefs().probabilities[1];
  };
  EXPECT_GT(chance_after("0"), 0.95);
  // Even odds are 0.02 from a chance of 0.6.
  EXPECT_NEAR(chance_after("0.02"), 0.62, 0.025);
}

TEST(OnPolicy, GivesALargeMinibatchTheGradientOfItsRows) {
  const auto after = [](int repeats) {
    Player player("a2c", absl::StrCat(R"({"optimizer": "sgd", "learning_rate": 0.1, "epochs": 3,
                                          "rollout_steps": )",
                                      3 * repeats, "}"));
    EXPECT_OK(player.learner->Learn(FromRows(kSmall, {{0, 1, 5}, {1, 0, 2}, {0, 0, 1}}, repeats)));
    const Estimates beliefs = player.Beliefs();
    return Numbers{beliefs.probabilities[0], beliefs.state_values[0]};
  };
  EXPECT_THAT(after(700), ::testing::Pointwise(DoubleNear(1e-4), after(1)));
  EXPECT_LT(after(1)[0], 0.45);
}

TEST_P(EachPreset, KeepsItsLastGoodPolicyWhenItDiverges) {
  for (const char* json :
       {R"({"rollout_steps": 64})", R"({"rollout_steps": 64, "normalize_values": false})"}) {
    Player player(GetParam(), json);
    player.Play(128, [](int state, const Numbers& action) { return action[0] == state; });
    const Estimates good = player.Beliefs();
    const double loss = player.Statistic("loss");
    EXPECT_THAT(player.learner->Learn(FromRows(kSmall, {{0, 0, 1e300}, {0, 1, 0}}, 32)),
                Fails(StatusCode::kFailedPrecondition, "diverged at step 192"));
    Player restored(GetParam(), json);
    ASSERT_OK(LoadFromBytes(SaveToBytes(*player.learner), *restored.learner));
    for (const Player* each : {&player, &restored}) {
      EXPECT_EQ(each->Beliefs().probabilities, good.probabilities);
      EXPECT_EQ(each->Beliefs().state_values, good.state_values);
      EXPECT_EQ(each->Statistic("loss"), loss);
    }
  }
}

TEST_P(EachPreset, SurvivesRewardsThatNeverVary) {
  for (const double reward : {0.0, -1.0}) {
    Player player(GetParam(), R"({"rollout_steps": 64, "hidden": [16]})");
    for (int round = 0; round < 20; ++round) player.Play(64, [&](auto...) { return reward; });
    EXPECT_NEAR(player.Beliefs().state_values[0], reward, 1e-6);
    EXPECT_NEAR(player.Beliefs().probabilities[0], 0.5, 0.05);
  }
}

TEST(OnPolicy, LearnsTheSameOnAnyNumberOfThreads) {
  Team team(3);
  for (const char* json : {"{}", R"({"memory": 16})"}) {
    Player alone("ppo", json);
    Player shared("ppo", json, kSmall, &team);
    for (Player* player : {&alone, &shared}) {
      player->Play(3000, [](int state, const Numbers& action) { return action[0] == state; });
    }
    EXPECT_EQ(SaveToBytes(*shared.learner), SaveToBytes(*alone.learner));
  }
}

TEST_P(EachPreset, AllocatesNothingOnceItIsWarm) {
  const Transitions steps = FromRows(
      kSmall, {InLane(0, {0, 1, 1, 1}), InLane(0, {1, 0, 0, 0, true}), {.lane = 1}, {.lane = 2}},
      1024);
  for (const char* json : {"{}", R"({"memory": 8, "batch_size": 0})"}) {
    Player player(GetParam(), json);
    ASSERT_OK(player.learner->Learn(steps));
    EXPECT_EQ(AllocationsDuring([&] { player.learner->Learn(steps).IgnoreError(); }), 0);
  }
}

TEST(OnPolicy, RefusesWhatItCannotHold) {
  EXPECT_THAT(Make("ppo", R"({"rollout_steps": 2000000000})", kSmall),
              Fails(StatusCode::kResourceExhausted, "rollout_steps"));
  EXPECT_THAT(Make("ppo", "{}", {kSmall.observation, Space::Discrete(1'000'000)}),
              Fails(StatusCode::kResourceExhausted, "outputs"));
  EXPECT_THAT(Make("ppo", "{}", {kSmall.observation, Space()}),
              Fails(StatusCode::kInvalidArgument, "at least one number"));
  EXPECT_THAT(Make("ppo", R"({"min_spread": 5})", kSmall),
              Fails(StatusCode::kInvalidArgument, "initial_spread"));
}

}  // namespace
}  // namespace rlserve
