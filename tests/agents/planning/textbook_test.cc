// Answers that are published, or known in closed form.
#include <cmath>
#include <numbers>
#include <numeric>

#include "absl/strings/str_format.h"
#include "agents/planning/planner.h"
#include "envs/control/control_problem.h"
#include "envs/registry.h"
#include "google/protobuf/util/json_util.h"
#include "rlserve/v1/env.pb.h"
#include "tests/agents/planning/tables.h"
#include "tests/status_matchers.h"

namespace rlserve {
namespace {

using testing::DoubleNear;
using testing::Pointwise;

Mdp TableOf(const std::string& id, const std::string& options = "{}") {
  v1::EnvConfig config;
  config.set_id(id);
  EXPECT_TRUE(google::protobuf::util::JsonStringToMessage(options, config.mutable_options()).ok());
  return Must(MakeEnv(BuiltinEnvs(), config))->model()->mdp;
}

Plan Solved(const Mdp& mdp, const PlanOptions& options = {.discount = 1}) {
  Plan plan = Must(Solve(mdp, options));
  EXPECT_TRUE(plan.converged);
  return plan;
}

double StartValue(const Mdp& mdp, const PlanOptions& options) {
  return std::inner_product(mdp.start.begin(), mdp.start.end(), Solved(mdp, options).values.begin(),
                            0.0);
}

std::vector<double> First(const Plan& plan, int count) {
  return {plan.values.begin(), plan.values.begin() + count};
}

class Textbook : public testing::TestWithParam<PlanMethod> {
 protected:
  static PlanOptions At(double discount) { return {.discount = discount, .method = GetParam()}; }
};

INSTANTIATE_TEST_SUITE_P(Planner, Textbook,
                         testing::Values(PlanMethod::kAutomatic, PlanMethod::kValueIteration,
                                         PlanMethod::kPolicyIteration,
                                         PlanMethod::kModifiedPolicyIteration));

TEST_P(Textbook, HasTheBestValues) {
  EXPECT_NEAR(StartValue(TableOf("Taxi-v4"), At(1)), 7.93, 1e-8);
  EXPECT_NEAR(StartValue(TableOf("CliffWalking-v1"), At(1)), -13, 1e-8);
  EXPECT_NEAR(StartValue(TableOf("CliffWalking-v1"), At(0.99)), -12.2479, 5e-5);
  EXPECT_NEAR(StartValue(TableOf("WindyGridworld-v0"), At(1)), -15, 1e-8);
  EXPECT_THAT(First(Solved(TableOf("Gridworld5x5-v0"), At(0.9)), 5),
              Pointwise(DoubleNear(0.005), {21.98, 24.42, 21.98, 19.42, 17.48}));
  const Plan gambler = Solved(TableOf("Gambler-v0"), At(1));
  EXPECT_NEAR(gambler.values[25], 0.16, 1e-8);
  EXPECT_NEAR(gambler.values[50], 0.4, 1e-8);
  EXPECT_NEAR(gambler.values[75], 0.64, 1e-8);
}

TEST_P(Textbook, HasAPolicyThatEarnsItsValuesDespiteFreeLoops) {
  for (const char* id : {"FrozenLake-v1", "FrozenLake8x8-v1", "Gambler-v0"}) {
    const Mdp mdp = TableOf(id);
    const Plan plan = Solved(mdp, At(1));
    EXPECT_THAT(tables::Returns(mdp, 1, 1'000'000, plan.policy),
                Pointwise(DoubleNear(1e-8), plan.values))
        << id;
  }
  EXPECT_NEAR(StartValue(TableOf("FrozenLake-v1"), At(1)), 14.0 / 17, 1e-8);
}

TEST(FiniteHorizon, CrossesTheLakesInTime) {
  EXPECT_NEAR(StartValue(TableOf("FrozenLake-v1"), {.discount = 1, .horizon = 100}), 0.7442, 5e-5);
  EXPECT_NEAR(StartValue(TableOf("FrozenLake8x8-v1"), {.discount = 1, .horizon = 200}), 0.9132,
              5e-5);
}

TEST(Evaluation, HasTheValuesOfGivenPolicies) {
  for (const PlanMethod method :
       {PlanMethod::kIterativeEvaluation, PlanMethod::kDirectEvaluation}) {
    const auto evaluate = [method](const Mdp& mdp, double discount,
                                   std::span<const double> policy) {
      return Solved(mdp, {.discount = discount, .method = method, .policy = policy});
    };
    const Mdp grid = TableOf("Gridworld5x5-v0");
    EXPECT_THAT(First(evaluate(grid, 0.9, UniformPolicy(grid)), 5),
                Pointwise(DoubleNear(0.005), {3.31, 8.79, 4.43, 5.32, 1.49}));

    const Mdp walk = TableOf("RandomWalk-v0");
    EXPECT_THAT(First(evaluate(walk, 1, UniformPolicy(walk)), 6),
                Pointwise(DoubleNear(1e-8), {0.0, 1.0 / 6, 2.0 / 6, 3.0 / 6, 4.0 / 6, 5.0 / 6}));

    const Mdp corridor = TableOf("ShortCorridor-v0");
    std::vector<double> policy;
    for (int action : corridor.actions) policy.push_back(action == 1 ? 0.5858 : 0.4142);
    EXPECT_NEAR(evaluate(corridor, 1, policy).values[0], -11.657, 5e-4);
  }
}

TEST(Evaluation, HasTheValueOfStickingOnTwenty) {
  const Mdp mdp = TableOf("Blackjack-v1");
  std::vector<double> policy(mdp.choice_count());
  int asked = -1;
  for (int state = 0; state < mdp.state_count(); ++state) {
    if (mdp.IsTerminal(state)) continue;
    const std::string& name = mdp.state_names[state];
    const bool sticks = std::stoi(name.substr(name.find_first_of("0123456789"))) >= 20;
    policy[mdp.FindChoice(state, sticks ? 0 : 1)] = 1;
    if (name == "soft 13 against 2") asked = state;
  }
  ASSERT_GE(asked, 0);
  EXPECT_NEAR(Solved(mdp, {.discount = 1, .policy = policy}).values[asked], -0.2772, 5e-5);
}

// The largest error among the points that have no coordinate beyond 1.
template <class Exact>
double GridError(const Mdp& mdp, Exact exact) {
  const Plan plan = Solved(mdp);
  double error = 0;
  for (int state = 0; state < mdp.state_count(); ++state) {
    const Point point = mdp.control_grid->Coordinates(state);
    if (std::ranges::any_of(point, [](double x) { return std::abs(x) > 1; })) continue;
    error = std::max(error, std::abs(plan.values[state] - exact(point)));
  }
  return error;
}

template <class Exact>
void ExpectConvergence(const std::string& id, const std::string& options, Exact exact) {
  double coarser = INFINITY;
  for (const int points : {11, 31, 101, 301, 1001}) {
    const std::string all = absl::StrFormat(R"({%s "points": %d})", options, points);
    const double error = GridError(TableOf(id, all), exact);
    EXPECT_LT(error, 0.6 * coarser) << all;
    coarser = error;
  }
  EXPECT_LT(coarser, 1e-3);
}

TEST(Control, ConvergesForTwoExits) {
  for (const double right : {1.0, 5.0}) {
    ExpectConvergence(
        "TwoExits-v0", absl::StrFormat(R"("right_reward": %g,)", right),
        [right](const Point& s) { return std::max(std::exp(-s[0]), right * std::exp(s[0] - 1)); });
  }
}

TEST(Control, ConvergesForTheRegulator) {
  ExpectConvergence("LinearQuadratic-v0", "",
                    [](const Point& s) { return -(0.618034 * s[0] * s[0] + 0.154508); });
}

TEST(Control, SwingsTheRealPendulumUp) {
  const Mdp mdp = TableOf("PendulumSwingUp-v0");
  const Plan plan = Solved(mdp);
  const std::vector<Axis>& axes = mdp.control_grid->axes;
  const auto nearest = [&](int axis, double x) {
    return static_cast<int>(std::lround((x - axes[axis].low) / axes[axis].spacing()));
  };
  double angle = std::numbers::pi;
  double speed = 0;
  for (int step = 0; step < 1000; ++step) {
    const int row = (nearest(0, angle) + axes[0].points) % axes[0].points;
    const int action = plan.policy[row * axes[1].points + nearest(1, speed)];
    const double push = 15 * std::sin(angle) + 3 * mdp.control_grid->controls[action];
    speed = std::clamp(speed + 0.01 * push, -8.0, 8.0);
    angle = std::remainder(angle + 0.01 * speed, 2 * std::numbers::pi);
    if (step > 600) {
      ASSERT_LT(std::abs(angle), 0.15) << step;
    }
  }
}

// With ds = -s dt + noise and a reward of s0 s1, v = (s0 s1 + covariance) / 3.
ControlProblem Correlated(double covariance) {
  return {.grid = {{{-3, 3, 41}, {-3, 3, 41}}}, .dynamics = [covariance](int, const Point& s, int) {
            return LocalDynamics{{-s[0], -s[1]}, {Point{1, covariance}, Point{0, 1}}, s[0] * s[1]};
          }};
}

TEST(Control, FollowsCorrelatedNoise) {
  for (const double covariance : {-0.6, 0.6}) {
    EXPECT_LT(GridError(Must(Discretize(Correlated(covariance))),
                        [&](const Point& s) { return (s[0] * s[1] + covariance) / 3; }),
              1e-3);
  }
  EXPECT_THAT(Discretize(Correlated(1.5)), Fails(absl::StatusCode::kInvalidArgument, "monotone"));
}

TEST(Control, FindsTheLeastTimeToATargetInFourDimensions) {
  ControlProblem problem = {.grid = {std::vector<Axis>(4, {0, 1, 6})},
                            .control_count = 8,
                            .rate = 0,
                            .stops = Flags(6 * 6 * 6 * 6)};
  problem.stops[0] = 1;
  problem.dynamics = [](int, const Point&, int control) {
    LocalDynamics dynamics = {.reward = -1};
    dynamics.drift[control / 2] = control % 2 == 0 ? 2 : -2;
    return dynamics;
  };
  EXPECT_LT(GridError(Must(Discretize(problem)),
                      [](const Point& s) { return -(s[0] + s[1] + s[2] + s[3]) / 2; }),
            1e-8);
}

TEST(Control, ExitsWhereNoiseCrossesTheBoundary) {
  const ControlProblem problem = {
      .grid = {{{0, 1, 21, Boundary::kExit}}},
      .rate = 0,
      .dynamics = [](int, const Point&, int) { return LocalDynamics{{}, {Point{1}}, 1}; },
      .exit_reward = [](int state) { return state == 0 ? 0.0 : 2.0; }};
  EXPECT_LT(GridError(Must(Discretize(problem)),
                      [](const Point& s) { return s[0] * (1 - s[0]) + 2 * s[0]; }),
            1e-8);
}

}  // namespace
}  // namespace rlserve
