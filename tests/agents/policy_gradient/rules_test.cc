// Single updates, against numbers worked by hand. From even odds between two actions, an advantage
// of A for action 0 puts its preference A ahead.
#include <cmath>

#include "tests/agents/policy_gradient/subject.h"

namespace rlserve {
namespace {

using absl::StatusCode;
using ::testing::DoubleNear;
using ::testing::ElementsAre;
using ::testing::Pointwise;

constexpr double kClose = 1e-9;

TEST(ActorCritic, BootstrapsAtATimeLimitButNotAtAnEnd) {
  for (const auto& [end, target] :
       {std::pair{End::kNo, 6}, {End::kTruncated, 6}, {End::kTerminated, 1}, {End::kBoth, 1}}) {
    Subject agent("actor-critic", {kOnPaper});
    ASSERT_OK(agent.Set(1, {.state_values = {10}}));
    ASSERT_OK(agent.Learn({{.reward = 1, .next = {1}, .end = end, .lane = -1}}));
    EXPECT_EQ(agent.Value(0), target);
    EXPECT_NEAR(agent.Lead(0), target, kClose);
    EXPECT_EQ(agent.Statistic("loss"), target * target);
    EXPECT_NEAR(agent.Statistic("entropy"), std::log(2), kClose);
  }
}

TEST(ActorCritic, NStepReturnsStopAtTheEndOfAnEpisode) {
  for (const auto& [end, first, second] :
       {std::tuple{End::kTruncated, 4, 6}, {End::kTerminated, 2, 2}}) {
    Subject agent("actor-critic", {kOnPaper, R"({"n_step": 3})"});
    ASSERT_OK(agent.Set(2, {.state_values = {8}}));
    ASSERT_OK(agent.Learn({{{0}, {0}, 1, {1}}, {{1}, {1}, 2, {2}, end}, {{3}, {0}, 100, {3}}}));
    EXPECT_EQ(agent.Value(0), first);
    EXPECT_EQ(agent.Value(1), second);
    EXPECT_NEAR(agent.Lead(0), first, kClose);
    EXPECT_NEAR(agent.Lead(1), -second, kClose);
  }
}

TEST(ActorCritic, AWindowKeepsEachStepsActionAndMask) {
  Subject agent("actor-critic", {kOnPaper, R"({"n_step": 2})"},
                {Space::Discrete(5), Space::Discrete(3)});
  ASSERT_OK(agent.Learn({{{0}, {0}, 0, {1}},
                         {.state = {1}, .action = {1}, .next = {2}, .mask = {1, 1, 0}},
                         {.state = {2}, .action = {0}, .reward = 2, .next = {3}, .mask = {1, 0, 1}},
                         {{3}, {1}, 3, {4}, End::kTerminated}}));
  EXPECT_NEAR(agent.Lead(1), -1, kClose);
  EXPECT_NEAR(agent.Lead(2), 3.5 / 2, kClose);  // The illegal action stays where it was.
  EXPECT_NEAR(agent.Lead(3), -3, kClose);
}

TEST(ActorCritic, TracesCarryAnErrorBackWithinAnEpisode) {
  Subject agent("actor-critic", {kOnPaper, R"({"lambda": 0.5})"});
  ASSERT_OK(agent.Learn({{{0}, {1}, 0, {1}}, {{1}, {0}, 4, {2}, End::kTerminated}}));
  EXPECT_EQ(agent.Value(0), 1);
  EXPECT_NEAR(agent.Lead(0), -1, kClose);
  EXPECT_NEAR(agent.Lead(1), 4, kClose);
}

TEST(ActorCritic, TracesEndAtATimeLimit) {
  Subject agent("actor-critic",
                {kOnPaper, R"({"lambda": 1, "discount": 1, "critic_learning_rate": 0.5})"});
  ASSERT_OK(
      agent.Learn({{{0}, {0}, 0, {1}, End::kTruncated}, {{2}, {0}, 1, {3}, End::kTerminated}}));
  EXPECT_EQ(agent.Value(2), 0.5);
  EXPECT_EQ(agent.Value(0), 0);
  EXPECT_EQ(agent.Lead(0), 0);
}

TEST(ActorCritic, AverageRewardComesOffEachReward) {
  Subject agent("actor-critic",
                {kOnPaper, R"({"average_reward": true, "average_reward_rate": 0.25})"});
  ASSERT_OK(agent.Learn({{{0}, {0}, 4, {1}}, {{1}, {0}, 2, {0}}}));
  EXPECT_EQ(agent.Value(1), 2 - 1 + 4);
  EXPECT_EQ(agent.Statistic("average_reward"), 1 + 0.25 * 5);
}

TEST(ActorCritic, TheEntropyBonusEvensTheOdds) {
  Subject agent("actor-critic", {kOnPaper, R"({"entropy_bonus": 0.5})"});
  ASSERT_OK(agent.Set(0, {.probabilities = {0.75, 0.25}}));
  ASSERT_OK(agent.Learn({{.end = End::kTerminated}}));
  EXPECT_NEAR(agent.Lead(0), std::log(3) * (1 - 0.5 * 2 * 0.75 * 0.25), kClose);
}

TEST(ActorCritic, AllActionsBootstrapsFromTheMeanOverLegalActions) {
  Subject agent("actor-critic", {kOnPaper, R"({"all_actions": true})"},
                {Space::Discrete(2), Space::Discrete(3)});
  ASSERT_OK(agent.Set(1, {.action_values = {100, 2, 4}}));
  ASSERT_OK(agent.Learn({{.reward = 1, .next = {1}, .next_mask = {0, 1, 1}}}));
  EXPECT_THAT(agent.At({0}).action_values, ElementsAre(2.5, 0, 0));
}

TEST(Reinforce, FollowsWholeReturnsWithOrWithoutABaseline) {
  for (const bool baseline : {false, true}) {
    Subject agent("reinforce", {kOnPaper, baseline ? "{}" : R"({"baseline": false})"});
    ASSERT_OK(agent.Set(0, {.state_values = {5}}));
    ASSERT_OK(agent.Learn({{{0}, {0}, 1, {1}}}));
    EXPECT_EQ(agent.Lead(0), 0);
    ASSERT_OK(agent.Learn({{{1}, {0}, 4, {2}, End::kTerminated}}));
    EXPECT_NEAR(agent.Lead(0), baseline ? 3 - 5 : 3, kClose);
  }
}

TEST(Reinforce, TheBaselineHasSeenItsOwnEpisodeOnlyOnRequest) {
  for (const bool running : {false, true}) {
    Subject agent("reinforce", {kOnPaper, running ? R"({"running_baseline": true})" : "{}"});
    ASSERT_OK(agent.Learn({{.mask = {1, 0}}, {.reward = 2, .end = End::kTerminated}}));
    // The first step's return is 1.
    EXPECT_NEAR(agent.Lead(0), running ? 2 - 1 : 2, kClose);
  }
}

TEST(Reinforce, DiscountGradientWeightsLateStepsLessUntilTheNextEpisode) {
  Subject agent("reinforce", {kOnPaper, R"({"discount_gradient": true})"});
  ASSERT_OK(agent.Learn({{{0}, {0}, 0, {1}},
                         {{1}, {0}, 0, {2}},
                         {{2}, {0}, 8, {3}, End::kTerminated},
                         {{3}, {0}, 8, {0}, End::kTerminated}}));
  for (const double state : {0, 1, 2}) EXPECT_NEAR(agent.Lead(state), 2, kClose);
  EXPECT_NEAR(agent.Lead(3), 8, kClose);
  EXPECT_EQ(agent.Value(2), 8);
}

TEST(Reinforce, AllActionsFollowsEveryActionsValue) {
  Subject agent("reinforce", {kOnPaper, R"({"all_actions": true})"});
  ASSERT_OK(agent.Set(0, {.action_values = {1, 5}}));
  EXPECT_EQ(agent.Value(0), 3);
  ASSERT_OK(agent.Learn({{.reward = 9, .end = End::kTerminated}}));
  EXPECT_NEAR(agent.Lead(0), 0.5 * (1 - 3) - 0.5 * (5 - 3), kClose);
  EXPECT_THAT(agent.At({0}).action_values, ElementsAre(9, 5));
}

TEST(Reinforce, LearnsAnEndlessEpisodeInPieces) {
  Subject agent("reinforce", {kOnPaper, R"({"max_episode_steps": 2})"});
  ASSERT_OK(agent.Set(2, {.state_values = {8}}));
  ASSERT_OK(agent.Learn({{{0}, {0}, 1, {1}}, {{1}, {0}, 2, {2}}}));
  EXPECT_EQ(agent.Value(0), 4);
  EXPECT_EQ(agent->Report().updates, 2);
}

TEST(PolicyGradient, KeepsLanesApartAndCutsOneLikeATimeLimit) {
  for (const char* horizon :
       {R"({"whole_episodes": true})", R"({"n_step": 3})", R"({"lambda": 1})"}) {
    Subject agent("actor-critic", {kOnPaper, horizon});
    ASSERT_OK(agent.Set(1, {.state_values = {10}}));
    ASSERT_OK(agent.Learn({{{0}, {0}, 1, {1}}, {{2}, {0}, 7, {3}, End::kTerminated, 1}}));
    ASSERT_OK(agent->CutLane(0));
    ASSERT_OK(agent.Learn({{{3}, {0}, 5, {3}, End::kTerminated}}));
    EXPECT_EQ(agent.Value(0), 6) << horizon;
    EXPECT_NEAR(agent.Lead(0), 6, kClose) << horizon;
    EXPECT_THAT(agent.Learn({{.lane = -1}}), Fails(StatusCode::kInvalidArgument, "needs lanes"));
  }
}

TEST(PolicyGradient, NeverPrefersAnIllegalAction) {
  Subject agent("actor-critic", {}, {Space::Discrete(1), Space::Discrete(3)});
  ASSERT_OK(agent.Set(0, {.probabilities = {0.6, 0.3, 0.1}}));
  EXPECT_THAT(agent.At({0}, {0, 1, 1}).probabilities,
              Pointwise(DoubleNear(kClose), Numbers{0, 0.75, 0.25}));
  EXPECT_THAT(agent.At({0}, {0, 1, 1}, /*greedy=*/true).probabilities, ElementsAre(0, 1, 0));
}

TEST(PolicyGradient, DrawsCompoundActionsAtTheirProbabilities) {
  Subject agent(
      "actor-critic", {},
      {Space::Discrete(1), Space::Tuple({Space::Discrete(2, -1), Space::Discrete(2, 5)})});
  ASSERT_OK(agent.Set(0, {.probabilities = {0, 0.8, 0.2, 0}}));
  Random random(1);
  int likely = 0;
  for (int draw = 0; draw < 2000; ++draw) {
    const Decisions decisions = agent.Act({0}, random);
    const Numbers action = Subject::Read(decisions.actions);
    likely += action[0] == -1;
    ASSERT_EQ(action, (action[0] == -1 ? Numbers{-1, 6} : Numbers{0, 5}));
    ASSERT_NEAR(decisions.probabilities[0], action[0] == -1 ? 0.8 : 0.2, kClose);
  }
  EXPECT_NEAR(likely, 1600, 70);
}

TEST(PolicyGradient, RefusedValuesChangeNothing) {
  Subject agent("actor-critic", {});
  EXPECT_THAT(agent.Set(0, {.state_values = {1}, .probabilities = {0.5, 0.6}}),
              Fails(StatusCode::kInvalidArgument, "sum to 1"));
  EXPECT_THAT(agent.Set(0, {.state_values = {1, 2}, .probabilities = {0.9, 0.1}}),
              Fails(StatusCode::kInvalidArgument, "state_values"));
  EXPECT_THAT(agent.Set(0, {.probabilities = {1}}), Fails(StatusCode::kInvalidArgument, "needs 2"));
  EXPECT_EQ(agent.Value(0), 0);
  EXPECT_EQ(agent.Lead(0), 0);
}

TEST(PolicyGradient, ActionRowsShareOneWeightVector) {
  const Spaces spaces = {Space::Box(Numbers(4, -9), Numbers(4, 9), DType::kFloat64, {2, 2}),
                         Space::Discrete(2)};
  for (const char* horizon : {"{}", R"({"lambda": 0.5})"}) {
    Subject agent(
        "actor-critic",
        {kOnPaper, horizon,
         R"({"preferences": "action_rows", "approximator": {"kind": "linear", "raw_steps": true}})"},
        spaces);
    // The weights become 2 * (x(0) - the mean of x) = (1, -2).
    ASSERT_OK(agent.Learn({{{1, 0, 0, 2}, {0}, 2, {0, 0, 0, 0}, End::kTerminated}}));
    const Numbers probabilities = agent.At({0, 1, 3, 0}).probabilities;
    EXPECT_NEAR(std::log(probabilities[0] / probabilities[1]), -2 - 3, kClose);
  }
}

TEST(PolicyGradient, StateActionFeaturesGeneraliseToNeighbouringActions) {
  Subject agent("actor-critic", {kOnPaper, R"({"preferences": "state_action"})"},
                {Space::Box({0}, {1}), Space::Discrete(40)});
  ASSERT_OK(agent.Learn({{.action = {10}, .reward = 1, .end = End::kTerminated}}));
  const Numbers probabilities = agent.At({0}).probabilities;
  EXPECT_GT(probabilities[10], probabilities[11]);
  EXPECT_GT(probabilities[11], 1.5 * probabilities[30]);
}

TEST(GaussianPolicy, LearnsFromTheDrawAndNotFromTheClippedAction) {
  Subject agent("actor-critic", {kOnPaper},
                {Space::Discrete(2), Space::Box({-1}, {1}, DType::kFloat64)});
  ASSERT_OK(agent.Learn({{.action = {1.5}, .reward = 0.2, .end = End::kTerminated}}));
  // The scores at 1.5 are 1.5 for the mean and 1.25 for the log of the spread.
  Random random(3);
  EXPECT_NEAR(Subject::Read(agent.Act({0}, random, /*greedy=*/true).actions)[0], 0.3, kClose);
  Random twin = random;
  EXPECT_NEAR(Subject::Read(agent.Act({0}, random).samples)[0],
              0.3 + std::exp(0.25) * twin.Normal(), kClose);
  EXPECT_NEAR(Subject::Read(agent.Act({1}, random).samples)[0], twin.Normal(), kClose);
}

TEST(GaussianPolicy, ClipsToUnequalBoundsAndReportsTheDensityOfTheDraw) {
  Subject agent(
      "actor-critic", {},
      {Space::Discrete(1), Space::Box({100, -HUGE_VAL}, {500, HUGE_VAL}, DType::kFloat64)});
  Random random(4);
  int clipped = 0;
  for (int draw = 0; draw < 1000; ++draw) {
    const Decisions decisions = agent.Act({0}, random);
    const Numbers sample = Subject::Read(decisions.samples);
    ASSERT_EQ(Subject::Read(decisions.actions),
              (Numbers{std::clamp(sample[0], 100.0, 500.0), sample[1]}));
    const double squares = std::pow((sample[0] - 300) / 200, 2) + std::pow(sample[1], 2);
    ASSERT_NEAR(decisions.probabilities[0], std::exp(-squares / 2) / (2 * M_PI * 200), 1e-12);
    clipped += std::abs(sample[0] - 300) > 200;
  }
  EXPECT_NEAR(clipped, 317, 55);
}

TEST(PolicyGradient, RefusesWhatItCannotDo) {
  const Space real = Space::Box({0}, {1});
  const Space two = Space::Discrete(2);
  const std::tuple<const char*, Space, const char*> refusals[] = {
      {R"({"n_step": 2, "lambda": 0.5})", two, "only one"},
      {R"({"whole_episodes": true, "average_reward": true})", two, "average_reward"},
      {R"({"lambda": 0.5, "baseline": false})", two, "needs baseline"},
      {R"({"approximator.kind": "nearest"})", two, "critic_approximator"},
      {R"({"preferences": "action_rows"})", two, "a row for each"},
      {R"({"preferences": "state_action", "approximator.kind": "linear"})", two, "action_rows"},
      {R"({"all_actions": true})", real, "discrete actions"},
      {R"({"min_spread": 2})", real, "initial_spread"},
      {"{}", Space::Tuple({real, two}), "all discrete or all real"}};
  for (const auto& [settings, actions, message] : refusals) {
    EXPECT_THAT(MakeLearner("actor-critic", {Spaces{real, actions}}, {settings}).status(),
                Fails(StatusCode::kInvalidArgument, message));
  }
}

}  // namespace
}  // namespace rlserve
