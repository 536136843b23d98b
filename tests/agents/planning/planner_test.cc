#include "agents/planning/planner.h"

#include <cmath>

#include "core/team.h"
#include "tests/agents/planning/tables.h"
#include "tests/status_matchers.h"

namespace rlserve {
namespace {

using absl::StatusCode;
using tables::kEnd;
using tables::Move;
using tables::RandomTable;
using tables::Returns;
using tables::State;
using tables::Table;
using testing::ElementsAre;

auto Near(const std::vector<double>& expected, double error = 1e-8) {
  return testing::Pointwise(testing::DoubleNear(error), expected);
}

Mdp Forest() {
  std::vector<State> ages;
  for (int age = 0; age < 3; ++age) {
    const double wait = age == 2 ? 4 : 0;
    ages.push_back({{{std::min(age + 1, 2), wait, 0.9}, {0, wait, 0.1}}, {{0, 1.0 * age}}});
  }
  return Table(ages);
}

// A fair walk that pays 1 a step until it falls off either end.
Mdp Walk(int length) {
  std::vector<State> states;
  for (int s = 0; s < length; ++s) {
    states.push_back({{{s > 0 ? s - 1 : kEnd, 1, 0.5}, {s + 1 < length ? s + 1 : kEnd, 1, 0.5}}});
  }
  return Table(states);
}

class EveryMethod : public testing::TestWithParam<PlanMethod> {
 protected:
  static absl::StatusOr<Plan> Try(const Mdp& mdp, PlanOptions options) {
    options.method = GetParam();
    return Solve(mdp, options);
  }
  static Plan Solved(const Mdp& mdp, double discount) {
    Plan plan = Must(Try(mdp, {.discount = discount}));
    EXPECT_TRUE(plan.converged);
    return plan;
  }
  // The bound must cover both the optimum and what the policy earns, even after stopping early.
  static void ExpectBoundHolds(const Mdp& mdp, double discount) {
    const std::vector<double> optimum = Returns(mdp, discount, 100'000);
    for (const double tolerance : {0.3, 1e-3, 1e-9}) {
      const Plan plan = Must(Try(mdp, {.discount = discount, .tolerance = tolerance}));
      ASSERT_TRUE(plan.converged);
      EXPECT_LE(*plan.error_bound, tolerance);
      EXPECT_THAT(plan.values, Near(optimum, *plan.error_bound));
      EXPECT_THAT(plan.values,
                  Near(Returns(mdp, discount, 100'000, plan.policy), *plan.error_bound));
    }
  }
};

INSTANTIATE_TEST_SUITE_P(Planner, EveryMethod,
                         testing::Values(PlanMethod::kAutomatic, PlanMethod::kValueIteration,
                                         PlanMethod::kPolicyIteration,
                                         PlanMethod::kModifiedPolicyIteration));

TEST_P(EveryMethod, KeepsOrdinaryValuesSharpBesideAHugePenalty) {
  constexpr int kCount = 12;
  for (const double discount : {0.99, 1.0}) {
    for (const double penalty : {-1e9, -1e15, -1e30}) {
      Random random(7);
      std::vector<State> states = tables::RandomStates(kCount, 3, 1, random, [&](int /*state*/) {
        return Move{static_cast<int>(random.Below(kCount)), random.Uniform()};
      });
      for (State& state : states) {
        for (tables::Action& moves : state) {
          moves[0].probability = 0.95;
          moves.push_back({kEnd, 0, 0.05});
        }
      }
      const std::vector<double> expected = Returns(Table(states), discount, 100'000);
      states[0].push_back({{kCount}});
      states.push_back({{{kCount, penalty, 0.9}, {kEnd, 0, 0.1}}});
      Plan plan = Solved(Table(states), discount);
      EXPECT_NEAR(plan.values.back() * (1 - 0.9 * discount) / penalty, 0.9, 1e-9);
      plan.values.pop_back();
      EXPECT_THAT(plan.values, Near(expected, 1e-6)) << discount << " " << penalty;
    }
  }
}

TEST_P(EveryMethod, DoesNotMistakeAnEvenChangeForConvergence) {
  EXPECT_THAT(Solved(Table({{{{0, 1}}}}), 0.99).values, Near({100}));
}

TEST_P(EveryMethod, SolvesTheForest) {
  const Plan plan = Solved(Forest(), 0.9);
  EXPECT_THAT(plan.values, Near({26.244, 29.484, 33.484}));
  EXPECT_THAT(plan.policy, ElementsAre(0, 0, 0));
  EXPECT_THAT(plan.action_values, Near({26.244, 23.6196, 29.484, 24.6196, 33.484, 25.6196}));
}

TEST_P(EveryMethod, StopsWhenActionsTie) {
  const State tied = {{{0, 0.1, 0.3}, {1, 0.1, 0.7}}, {{1, 0.1, 0.9}, {0, 0.1, 0.1}}};
  const Plan plan = Must(Try(Table({tied, tied}), {.discount = 0.9, .tolerance = 1e-300}));
  EXPECT_THAT(plan.values, Near({1, 1}, 1e-12));
  EXPECT_LT(plan.iterations, 10);
  EXPECT_FALSE(plan.converged);
}

TEST_P(EveryMethod, EndsTheSumAtAFlagThoughTheNextStateHasRows) {
  Mdp mdp = Table({{{{1, 3}}}, {{{1, 100}}}});
  mdp.terminated[0] = 1;
  EXPECT_THAT(Solved(mdp, 0.5).values, Near({3, 200}));
}

TEST_P(EveryMethod, GivesTerminalStatesNoActionAndNoValue) {
  for (const double discount : {0.0, 0.5, 1.0}) {
    const Plan plan = Solved(Table({{}, {{{0, 2}}, {{2, 1}}}, {{{0, 4}}}}), discount);
    EXPECT_THAT(plan.values, Near({0, std::max(2.0, 1 + 4 * discount), 4}));
    EXPECT_THAT(plan.action_values, Near({2, 1 + 4 * discount, 4}));
    EXPECT_THAT(plan.policy, ElementsAre(-1, discount > 0, 0));
  }
}

TEST_P(EveryMethod, RefusesALoopThatPaysForEver) {
  Mdp mdp = Table({{{{kEnd, 1e6}}, {{1, -1}}}, {{{0, 1.001}}}});
  mdp.state_names = {"hall", "mint"};
  EXPECT_THAT(Try(mdp, {.discount = 1, .max_work = 10'000}),
              Fails(StatusCode::kInvalidArgument, "'mint' pays for ever"));
}

TEST_P(EveryMethod, RefusesATrapThatCostsForEver) {
  EXPECT_THAT(Try(Table({{{{kEnd}}, {{1}}}, {{{1, -1}}}}), {.discount = 1}),
              Fails(StatusCode::kInvalidArgument, "from state 1 the episode never ends"));
}

TEST_P(EveryMethod, LeavesAFreeLoopOnlyIfThatPays) {
  const auto ring = [](double prize) {
    return Table({{{{0}}, {{1}}}, {{{1}}, {{0}}, {{2}}}, {{{1}}, {{kEnd, prize}}}});
  };
  EXPECT_THAT(Solved(ring(5), 1).values, Near({5, 5, 5}));
  EXPECT_THAT(Solved(ring(5), 1).policy, ElementsAre(1, 2, 1));
  EXPECT_THAT(Solved(ring(-5), 1).values, Near({0, 0, 0}));
  EXPECT_EQ(Solved(ring(-5), 1).policy[2], 0);
}

TEST_P(EveryMethod, ClaimsNoBoundWhereALoopsRewardsCancel) {
  const Plan plan = Must(Try(Table({{{{kEnd}}, {{1, 1}}}, {{{0, -1}}}}), {.discount = 1}));
  EXPECT_THAT(plan.values, Near({0, -1}));
  EXPECT_EQ(plan.policy[0], 0);
  EXPECT_EQ(plan.error_bound, std::nullopt);
  EXPECT_FALSE(plan.converged);
}

TEST_P(EveryMethod, AvoidsAShortPathOfLongOdds) {
  std::vector<State> states;
  for (int s = 0; s < 40; ++s) {
    states.push_back({{{s < 39 ? s + 1 : kEnd, -1, 0.1}, {0, -1, 0.9}}, {{40, -1}}});
  }
  for (int s = 40; s < 140; ++s) states.push_back({{{s < 139 ? s + 1 : kEnd, -1}}});
  EXPECT_NEAR(Solved(Table(states), 1).values[0], -101, 1e-8);
}

TEST_P(EveryMethod, KeepsItsPrecisionBesideAHugePenalty) {
  const Plan plan = Solved(Table({{{{0, -1e12}}, {{1, 1}}}, {{{0, 0}}}}), 0.5);
  EXPECT_THAT(plan.values, Near({4.0 / 3, 2.0 / 3}));
  EXPECT_LE(*plan.error_bound, 1e-9);
}

TEST_P(EveryMethod, KeepsItsBoundWhenDiscounted) {
  for (int seed = 0; seed < 8; ++seed)
    ExpectBoundHolds(RandomTable(40, 3, 1 + seed % 4, seed), 0.9);
}

// Sums of rewards of one sign converge to the optimum, so the twin is right despite free loops.
TEST_P(EveryMethod, KeepsItsBoundAmongFreeLoops) {
  for (int seed = 0; seed < 40; ++seed) {
    Random random(seed);
    const bool costs = seed % 2 == 0;
    std::vector<State> states = tables::RandomStates(12, 2, 2, random, [&](int state) {
      if (random.Below(8) == 0) return Move{kEnd, costs ? -1 : random.Uniform()};
      const int next = (state + 11 + static_cast<int>(random.Below(3))) % 12;
      return Move{next, costs && random.Below(2) == 0 ? -random.Uniform() : 0};
    });
    for (State& state : states) state.push_back({{kEnd, costs ? -2.0 : 0.0}});
    ExpectBoundHolds(Table(states), 1);
  }
}

TEST_P(EveryMethod, GivesOneAnswerAtAnyThreadCount) {
  static const Mdp mdp = RandomTable(20'000, 3, 4, 1);
  Team team(3);
  const Plan alone = Must(Try(mdp, {.discount = 0.95}));
  const Plan shared = Must(Try(mdp, {.discount = 0.95, .team = &team}));
  EXPECT_TRUE(alone.converged);
  EXPECT_TRUE(alone.values == shared.values && alone.policy == shared.policy);
}

TEST_P(EveryMethod, CanBeCancelledOrRunOutOfWork) {
  const Mdp mdp = RandomTable(100, 3, 3, 1);
  EXPECT_THAT(Try(mdp, {.cancelled = [] { return true; }}), Fails(StatusCode::kCancelled, ""));
  EXPECT_THAT(Try(mdp, {.max_work = 1000}), Fails(StatusCode::kResourceExhausted, "1000 steps"));
}

TEST_P(EveryMethod, SaysWhenItStoppedEarly) {
  const Mdp mdp = RandomTable(30, 3, 3, 1);
  const Plan plan = Must(Try(mdp, {.discount = 0.9, .max_iterations = 1}));
  EXPECT_FALSE(plan.converged);
  EXPECT_THAT(plan.values, Near(Returns(mdp, 0.9, 1000), *plan.error_bound));
}

TEST(Planner, TakesLittleWorkAtADiscountNearOne) {
  for (const int moves : {1, 4}) {
    const Plan plan =
        Must(Solve(RandomTable(2000, 3, moves, 1), {.discount = 0.999999, .max_work = 20'000'000}));
    EXPECT_TRUE(plan.converged);
  }
}

TEST(Planner, EvaluatesAStochasticPolicy) {
  // v = 1/4 (1 + v/2) + 3/4 * 2.
  const Mdp mdp = Table({{{{0, 1}}, {{kEnd, 2}}}});
  const std::vector<double> policy = {0.25, 0.75};
  for (const PlanMethod method :
       {PlanMethod::kAutomatic, PlanMethod::kIterativeEvaluation, PlanMethod::kDirectEvaluation}) {
    const Plan plan = Must(Solve(mdp, {.discount = 0.5, .method = method, .policy = policy}));
    EXPECT_THAT(plan.values, Near({2}));
    EXPECT_THAT(plan.action_values, Near({2, 2}));
    EXPECT_THAT(plan.policy, ElementsAre(1));
  }
}

TEST(Planner, EvaluatesALongWalkByEverySolver) {
  for (const auto& [length, method] : {std::pair{20, PlanMethod::kIterativeEvaluation},
                                       {20, PlanMethod::kDirectEvaluation},
                                       {500, PlanMethod::kDirectEvaluation},
                                       {500, PlanMethod::kAutomatic}}) {
    const Mdp mdp = Walk(length);
    const Plan plan =
        Must(Solve(mdp, {.discount = 1, .method = method, .policy = UniformPolicy(mdp)}));
    std::vector<double> durations;
    for (int s = 0; s < length; ++s) durations.push_back((s + 1) * (length - s));
    EXPECT_TRUE(plan.converged);
    EXPECT_THAT(plan.values, Near(durations, *plan.error_bound));
  }
}

TEST(Planner, RefusesADirectSolveWhoseFactorsWouldBeDense) {
  const Mdp mdp = RandomTable(30'000, 2, 3, 1);
  const std::vector<double> policy = UniformPolicy(mdp);
  EXPECT_THAT(Solve(mdp, {.method = PlanMethod::kDirectEvaluation, .policy = policy}),
              Fails(StatusCode::kResourceExhausted, "iterative"));
  EXPECT_TRUE(Must(Solve(mdp, {.policy = policy})).converged);
}

TEST(Planner, PlansForTheTimeThatIsLeft) {
  // Cash 1 now, or wait a step for 3.
  const Mdp mdp = Table({{{{0, 1}}, {{1, 0}}}, {{{0, 3}}}});
  const Plan plan = Must(Solve(mdp, {.discount = 1, .horizon = 2, .state_distribution = true}));
  EXPECT_THAT(plan.values, ElementsAre(3, 4));
  EXPECT_THAT(plan.action_values, ElementsAre(2, 3, 4));
  EXPECT_THAT(plan.step_policies, ElementsAre(1, 0, 0, 0));
  EXPECT_THAT(plan.state_distribution, ElementsAre(0.5, 0.5));
  EXPECT_LT(*plan.error_bound, 1e-12);
}

TEST(Planner, GivesTheDiscountedStateDistribution) {
  const Mdp swing = Table({{{{1, 1}}}, {{{0}}}, {{{0}}}});
  EXPECT_THAT(Must(Solve(swing, {.discount = 0.5, .state_distribution = true})).state_distribution,
              Near({2.0 / 3, 1.0 / 3, 0}));
  // Two visits on average, then one to the state that absorbs.
  const Mdp absorbed = Table({{{{0, 1, 0.5}, {1, 1, 0.5}}}, {{{1}}}});
  EXPECT_THAT(Must(Solve(absorbed, {.discount = 1, .state_distribution = true})).state_distribution,
              Near({2.0 / 3, 1.0 / 3}));
}

TEST(Planner, RefusesBadOptions) {
  const auto refused = [](const PlanOptions& options, const char* text) {
    EXPECT_THAT(Solve(Forest(), options), Fails(StatusCode::kInvalidArgument, text));
  };
  refused({.discount = 1.5}, "discount is 1.5");
  refused({.discount = NAN}, "discount");
  refused({.horizon = -1}, "horizon");
  refused({.tolerance = 0}, "tolerance");
  refused({.method = PlanMethod::kDirectEvaluation}, "needs one");
  refused({.method = PlanMethod::kValueIteration, .policy = UniformPolicy(Forest())}, "'direct'");
  refused({.policy = std::vector<double>{1, 0, 0.5, 0.4, 0, 1}}, "state 1");
  refused({.policy = std::vector<double>{1, 0, 1, 0, -1, 2}}, "-1 in state 2");
  EXPECT_THAT(Solve(Forest(), {.horizon = 1 << 30}),
              Fails(StatusCode::kResourceExhausted, "limit"));
}

}  // namespace
}  // namespace rlserve
