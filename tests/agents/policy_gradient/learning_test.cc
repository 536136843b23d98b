// Whole runs on problems whose answers are known.
#include <cmath>

#include "core/archive.h"
#include "tests/agents/policy_gradient/subject.h"

namespace rlserve {
namespace {

// Sutton and Barto's example 13.1: three cells that look alike, the second with reversed actions.
TEST(Reinforce, FindsTheShortCorridorsBestOdds) {
  Subject agent("reinforce", {R"({"discount": 1, "entropy_bonus": 0,
                    "learning_rate": {"start": 0.02, "end": 0, "power": 1, "visits": 1000}})"},
                {Space::Discrete(1), Space::Discrete(2)});
  ASSERT_OK(agent.Set(0, {.probabilities = {0.8, 0.2}}));
  Random random(0);
  for (int step = 0, cell = 0; step < 200'000; ++step, cell %= 3) {
    const Numbers action = Subject::Read(agent.Act({0}, random).actions);
    cell = std::max(cell + ((action[0] == 1) != (cell == 1) ? 1 : -1), 0);
    ASSERT_OK(agent.Learn({{{0}, action, -1, {0}, cell == 3 ? End::kTerminated : End::kNo}}));
  }
  EXPECT_NEAR(agent.At({0}).probabilities[1], 0.5858, 0.03);
}

// In state 0, action 0 pays 1 and stays. Action 1 pays nothing, but leads to a state that pays 6.
absl::Status PlayDetour(Subject& agent, int steps, double unit, Random& random) {
  double state = 0;
  for (int step = 1; step <= steps; ++step) {
    const Numbers action = Subject::Read(agent.Act({state}, random).actions);
    const double next = state == 0 ? action[0] : 0;
    const double reward = unit * (state == 1 ? 6 : 1 - action[0]);
    RETURN_IF_ERROR(agent.Learn(
        {{{state}, action, reward, {next}, step % 50 == 0 ? End::kTruncated : End::kNo}}));
    state = next;
  }
  return absl::OkStatus();
}

class EveryForm : public ::testing::TestWithParam<const char*> {
 protected:
  static Subject Make() {
    return {"actor-critic",
            {R"({"discount": 0.8})", GetParam()},
            {Space::Discrete(2), Space::Discrete(2)}};
  }
};

INSTANTIATE_TEST_SUITE_P(
    PolicyGradient, EveryForm,
    ::testing::Values("{}", R"({"n_step": 4})", R"({"lambda": 0.8})", R"({"average_reward": true})",
                      R"({"average_reward": true, "lambda": 0.5})", R"({"whole_episodes": true})",
                      R"({"whole_episodes": true, "baseline": false})",
                      R"({"whole_episodes": true, "all_actions": true})",
                      R"({"all_actions": true, "lambda": 0.5})",
                      R"({"approximator.kind": "tiles"})",
                      R"({"approximator.kind": "fourier", "preferences": "state_action"})",
                      R"({"approximator.kind": "network"})",
                      R"({"approximator.kind": "network", "lambda": 0.5})"));

TEST_P(EveryForm, TakesTheDetourWhateverTheUnitOfReward) {
  Numbers odds;
  for (const double unit : {0x1p-20, 0x1p20}) {
    Subject agent = Make();
    Random random(2);
    ASSERT_OK(PlayDetour(agent, 12000, unit, random));
    odds.push_back(agent.At({0}).probabilities[1]);
  }
  EXPECT_GT(odds[0], 0.75);
  EXPECT_EQ(odds[0], odds[1]);
}

TEST_P(EveryForm, ResumesInTheMiddleOfAnEpisode) {
  Subject agent = Make();
  Random random(5);
  ASSERT_OK(PlayDetour(agent, 123, 1, random));
  const std::unique_ptr<Policy> frozen = agent->Freeze();
  const std::string frozen_bytes = SaveToBytes(*frozen);
  Subject resumed = Make();
  ASSERT_OK(LoadFromBytes(SaveToBytes(*agent), *resumed));
  Random twin = random;
  ASSERT_OK(PlayDetour(agent, 100, 1, random));
  ASSERT_OK(PlayDetour(resumed, 100, 1, twin));
  EXPECT_TRUE(SaveToBytes(*agent) == SaveToBytes(*resumed));
  EXPECT_TRUE(SaveToBytes(*frozen) == frozen_bytes);
}

TEST(ActorCritic, FindsTheBestAverageReward) {
  Subject agent("actor-critic", {R"({"average_reward": true, "entropy_bonus": 0})"},
                {Space::Discrete(2), Space::Discrete(2)});
  Random random(6);
  ASSERT_OK(PlayDetour(agent, 10'000, 1, random));
  EXPECT_NEAR(agent.Statistic("average_reward"), 3, 0.1);
}

TEST(GaussianPolicy, FindsEachStatesTargetInTheCallersUnits) {
  for (const char* form : {"{}", R"({"lambda": 0.5})", R"({"approximator.kind": "network"})"}) {
    Subject agent("actor-critic", {form}, {Space::Box({200}, {300}), Space::Box({0}, {1000})});
    Random random(7);
    const auto target = [](double state) { return state == 200 ? 150 : 700; };
    for (int step = 0; step < 8000; ++step) {
      const double state = 200 + 100 * random.Below(2);
      const Decisions decisions = agent.Act({state}, random);
      const double miss = Subject::Read(decisions.actions)[0] - target(state);
      ASSERT_OK(agent.Learn(
          {{{state}, Subject::Read(decisions.samples), -miss * miss, {state}, End::kTerminated}}));
    }
    for (const double state : {200, 300}) {
      EXPECT_NEAR(Subject::Read(agent.Act({state}, random, true).actions)[0], target(state), 40)
          << form;
    }
    EXPECT_LT(agent.Statistic("entropy"), std::log(500)) << form;
  }
}

TEST(PolicyGradient, ReportsDivergenceAndStillActs) {
  // The critic's value of 2 is twice that of 1, so each update raises its own target.
  Subject agent("actor-critic", {kOnPaper, R"({"discount": 0.99, "approximator.kind": "linear"})"},
                {Space::Box({0}, {2}), Space::Box({-1}, {1})});
  EXPECT_THAT(agent.Learn(std::vector<Row>(100, {{1}, {0.5}, 1, {2}})),
              Fails(absl::StatusCode::kFailedPrecondition, "diverged"));
  Random random(8);
  const Decisions decisions = agent.Act({2}, random);
  EXPECT_LE(std::abs(Subject::Read(decisions.actions)[0]), 1);
  EXPECT_TRUE(std::isfinite(Subject::Read(decisions.samples)[0]) && std::isfinite(agent.Value(2)));
  EXPECT_GT(decisions.probabilities[0], 0);
}

}  // namespace
}  // namespace rlserve
