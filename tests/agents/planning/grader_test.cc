#include "agents/planning/grader.h"

#include "tests/agents/planning/tables.h"
#include "tests/status_matchers.h"

namespace rlserve {
namespace {

using tables::kEnd;
using tables::Table;
using testing::Contains;
using testing::Key;
using testing::Not;

// Believes and does the same in every state, with two actions.
struct Stubborn : Policy {
  void Act(const Query&, Random&, Decisions&) const override {}
  void Serialize(Archive&) override {}
  Estimates Estimate(const Query& query) const override {
    const double second = query.greedy ? greedy_second : 0.5;
    Estimates estimates;
    for (int row = 0; row < query.observations.rows(); ++row) {
      estimates.probabilities.insert(estimates.probabilities.end(), {1 - second, second});
      estimates.action_values.insert(estimates.action_values.end(), beliefs.begin(), beliefs.end());
    }
    return estimates;
  }

  double greedy_second = 0;
  std::vector<double> beliefs = {1, 0};
};

std::map<std::string, double> Grade(const Mdp& mdp, const Policy& policy, double discount,
                                    const LearnerTraits& traits = {}) {
  const Batch observations(Space::Discrete(mdp.state_count()), mdp.state_count());
  const auto model = std::make_shared<FiniteModel>(mdp, observations);
  return Grader(model, {.max_episode_steps = 4}, discount, traits).Grade(policy);
}

// State 1 pays 1 a step or 6 once. State 2 cannot be reached.
Mdp Pension() {
  return Table({{{{1, 0}}, {{kEnd, 0}}}, {{{1, 1}}, {{kEnd, 6}}}, {{{2, -50}}, {{kEnd, -90}}}});
}

TEST(Grader, ComparesAControllerWithTheOptimum) {
  auto grade = Grade(Pension(), Stubborn(), 0.5);
  EXPECT_NEAR(grade["exact_return"], 3, 1e-8);
  EXPECT_NEAR(grade["greedy_value"], 1, 1e-8);
  EXPECT_NEAR(grade["optimal_value"], 3, 1e-8);
  EXPECT_NEAR(grade["optimality_gap"], 2, 1e-8);
  EXPECT_NEAR(grade["value_error_max"], 5, 1e-8);
  EXPECT_NEAR(grade["value_error_mean_square"], (2 * 2 + 3 * 5 * 5) / 4.0, 1e-7);
}

TEST(Grader, CountsEveryStateUnderExploringStarts) {
  EXPECT_NEAR(Grade(Pension(), Stubborn(), 0.5, {.exploring_starts = true})["value_error_max"], 91,
              1e-8);
}

TEST(Grader, ComparesAPredictorWithItsOwnPolicy) {
  auto grade = Grade(Pension(), Stubborn(), 0.5, {.predicts = true});
  EXPECT_NEAR(grade["value_error_max"], 1, 1e-8);
  EXPECT_NEAR(grade["value_error_mean_square"], 0.75, 1e-8);
}

TEST(Grader, ComparesOnPolicyValuesWithTheExploringPolicy) {
  // In state 1, v = (1 + v/2) / 2 + 3.
  EXPECT_NEAR(Grade(Pension(), Stubborn(), 0.5, {.on_policy_values = true})["value_error_max"],
              14.0 / 3 - 0.5, 1e-8);
}

TEST(Grader, LeavesOutWhatDoesNotExist) {
  Stubborn valueless;
  valueless.beliefs = {};
  EXPECT_THAT(Grade(Pension(), valueless, 0.5), Not(Contains(Key("value_error_max"))));
  EXPECT_THAT(Grade(Pension(), Stubborn(), 1), testing::ElementsAre(Key("exact_return")));
}

TEST(Grader, IgnoresAnEndlessLoopThatThePolicyNeverReaches) {
  const Mdp mdp = Table({{{{kEnd, 2}}, {{1}}}, {{{1, -1}}, {{kEnd, 7}}}});
  EXPECT_NEAR(Grade(mdp, Stubborn(), 1)["optimality_gap"], 5, 1e-8);
}

TEST(Grader, IgnoresAnEndlessLoopThatNoPolicyReaches) {
  const Mdp mdp = Table({{{{kEnd, 2}}, {{kEnd, 3}}}, {{{1, -1}}, {{1, -1}}}});
  EXPECT_NEAR(Grade(mdp, Stubborn(), 1)["optimality_gap"], 1, 1e-8);
}

TEST(Grader, ScoresTheExploringPolicyButNotDifferentialValues) {
  auto grade =
      Grade(Pension(), Stubborn(), 0.5, {.on_policy_values = true, .differential_values = true});
  EXPECT_THAT(grade, Not(Contains(Key("value_error_max"))));
  EXPECT_NEAR(grade["exploring_return"], 3.5 * (0.5 + 0.25 + 0.125), 1e-8);
}

}  // namespace
}  // namespace rlserve
