#include <array>
#include <cmath>
#include <complex>
#include <functional>
#include <numbers>

#include "agents/deep/sac/squashed_gaussian.h"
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

const Spaces kLever = {Space::Discrete(4), Space::Box({-1}, {1})};

absl::StatusOr<std::unique_ptr<Learner>> TrySac(const std::string& json, const Spaces& spaces,
                                                Team* team = nullptr) {
  return MakeLearner("sac", {spaces, team}, {R"({"discount": 0.5, "seed": 0})", json});
}

struct Sac {
  explicit Sac(const std::string& json = "{}", const Spaces& spaces = kLever, Team* team = nullptr)
      : spaces(spaces), learner(Must(TrySac(json, spaces, team))) {}

  Batch Observations(double state, int rows = 1) const {
    Batch observations(spaces.observation, rows);
    for (int row = 0; row < rows; ++row) observations.Write(row, {&state, 1});
    return observations;
  }
  Decisions Act(double state, bool greedy, int rows = 1) {
    Decisions decisions(spaces.action);
    learner->policy().Act({Observations(state, rows), {}, greedy}, random, decisions);
    return decisions;
  }
  static std::vector<double> Numbers(const Decisions& decisions, int row = 0) {
    std::vector<double> numbers(decisions.actions.space().size());
    decisions.actions.Read(row, numbers);
    return numbers;
  }
  double Value(double state) const {
    return learner->policy().Estimate({Observations(state), {}}).state_values[0];
  }
  double Statistic(const std::string& name) const { return StatisticOf(*learner, name); }

  // Plays episodes of one step in state 0.
  void Play(int steps, const std::function<double(const std::vector<double>&)>& reward) {
    Transitions step(spaces);
    step.observations = step.next_observations = Observations(0);
    step.terminated = step.truncated = {1};
    for (int i = 0; i < steps; ++i) {
      const Decisions decisions = Act(0, false);
      step.actions = decisions.actions;
      step.rewards = {reward(Numbers(decisions))};
      ASSERT_OK(learner->Learn(step));
    }
  }

  Spaces spaces;
  std::unique_ptr<Learner> learner;
  Random random;
};

// Each of `rows` with every action from -1 to 1, in steps of 0.1.
std::vector<Row> WithEveryAction(const std::vector<Row>& rows) {
  std::vector<Row> all;
  for (int tenths = -10; tenths <= 10; ++tenths) {
    for (const Row& row : rows) all.emplace_back(row).action = tenths / 10.0;
  }
  return all;
}

// The best action is 0.5 in state 0 and -0.5 in state 1.
std::vector<Row> TwoPeaks() {
  std::vector<Row> rows = WithEveryAction({{.state = 0, .next_state = 1}, {.state = 1}});
  for (Row& row : rows) row.reward = -std::pow(row.action - (0.5 - row.state), 2);
  return rows;
}

SquashedDraw SquashOne(float mean, float log_spread, float noise) {
  SquashedDraw draw{};
  Squash(std::array{mean, log_spread}, 1, {&noise, 1}, {&draw, 1});
  return draw;
}

TEST(SquashedDraw, HasTheDensityAndSlopesWorkedByHand) {
  // The sample is 0.5 + 2 * 0.25 = 1, whose tanh has a slope of 0.419974.
  const SquashedDraw draw = SquashOne(0.5, std::log(2.F), 0.25);
  EXPECT_NEAR(draw.action, 0.761594, 1e-6);
  EXPECT_NEAR(draw.log_density, -0.03125 - 0.693147 - 0.918939 + 0.867562, 1e-5);
  // By the sample: 2 * 0.1 * 0.761594 - 3 * 0.419974.
  EXPECT_NEAR(draw.Differentiate(0.1, 3).mean, -1.107604, 1e-5);
  EXPECT_NEAR(draw.Differentiate(0.1, 3).log_spread, -1.107604 * 0.5 - 0.1, 1e-5);
}

TEST(SquashedDraw, StaysExactWhereTanhRoundsToOne) {
  const SquashedDraw draw = SquashOne(-100, 0, 0);
  EXPECT_EQ(draw.action, -1);
  EXPECT_NEAR(draw.log_density, -0.918939 + 200 - 1.386294, 1e-4);
}

TEST(SquashedDraw, ASpreadPastItsRangeOnlyMovesBack) {
  EXPECT_EQ(SquashOne(0, 5, 0).Differentiate(1, 0).log_spread, 0);
  EXPECT_GT(SquashOne(0, 5, 1).Differentiate(1, 0).log_spread, 0);
  EXPECT_EQ(SquashOne(0, -30, 1).Differentiate(0, -1).log_spread, 0);
  EXPECT_EQ(SquashOne(0, -30, 0).Differentiate(1, 0).log_spread, -1);
}

TEST(SquashedDraw, ManyRowsOfManyControlsFollowTheFormula) {
  constexpr size_t kRows = 23, kControls = 7;
  Random random(1);
  std::vector<float> outputs(2 * kRows * kControls), noise(kRows * kControls);
  for (float& output : outputs) output = static_cast<float>(random.Uniform(-2, 0.5));
  for (float& number : noise) number = static_cast<float>(random.Normal());
  std::vector<SquashedDraw> draws(noise.size());
  Squash(outputs, kControls, noise, draws);
  for (size_t i = 0; i < draws.size(); ++i) {
    const size_t mean = i + i / kControls * kControls;
    const double spread = std::exp(outputs[mean + kControls]);
    const double action = std::tanh(outputs[mean] + spread * noise[i]);
    const double density = std::exp(-noise[i] * noise[i] / 2) / std::sqrt(2 * std::numbers::pi) /
                           spread / (1 - action * action);
    EXPECT_NEAR(draws[i].action, action, 1e-6) << i;
    EXPECT_NEAR(draws[i].log_density, std::log(density), 1e-5) << i;
  }
}

TEST(FillWithNormals, GivesBoxAndMullersPairsForAnyCount) {
  for (const size_t count : {1, 2, 129, 301}) {
    Random random(count), twin(count);
    std::vector<float> noise(count);
    FillWithNormals(random, noise);
    for (size_t i = 0; i < count; i += 2) {
      const uint64_t bits = twin.Next();
      const std::complex pair =
          std::polar(std::sqrt(-2 * std::log(1 - static_cast<double>(bits >> 40) / 0x1p24)),
                     2 * std::numbers::pi * static_cast<double>(bits >> 8 & 0xffffff) / 0x1p24);
      EXPECT_NEAR(noise[i], pair.real(), 1e-5);
      if (i + 1 < count) {
        EXPECT_NEAR(noise[i + 1], pair.imag(), 1e-5);
      }
    }
    EXPECT_EQ(random.Next(), twin.Next());
  }
}

TEST(Sac, BootstrapsAtTruncationOnlyAndInAnyUnits) {
  for (const double unit : {1e-9, 1e9}) {
    const Spaces spaces = {Space::Box({0}, {INFINITY}), kLever.action};
    Sac sac(R"({"temperature": 0, "batch_size": 32})", spaces);
    const std::vector<Row> rows =
        WithEveryAction({{0, 0, 10 * unit, 0, /*terminated=*/true},
                         {unit, 0, unit, 0, /*terminated=*/false, /*truncated=*/true},
                         {2 * unit, 0, unit, 0, true, false},
                         {3 * unit, 0, unit, 0, true, true}});
    ASSERT_OK(sac.learner->Learn(FromRows(spaces, rows, 30)));
    for (int state = 0; const double value : {10, 6, 1, 1}) {
      EXPECT_NEAR(sac.Value(state++ * unit) / unit, value, 0.15);
    }
  }
}

// With nothing to gain, the best policy is near uniform, and each later step is worth its entropy.
TEST(Sac, CountsEntropyInItsValues) {
  Sac sac(R"({"temperature": 2, "temperature_learning_rate": 0, "normalize_values": false})");
  ASSERT_OK(sac.learner->Learn(FromRows(kLever, WithEveryAction({{}}), 100)));
  EXPECT_EQ(sac.Statistic("temperature"), 2);
  EXPECT_NEAR(sac.Value(0), 2 * std::log(2), 0.06);
}

TEST(Sac, FindsTheBestActionWithinUnequalBoundsOfADict) {
  const Space actions = Space::Dict({{"flow", Space::Box({100, 7}, {9000, 7})},
                                     {"valve", Space::Box({-0.003}, {0.001}, DType::kFloat64)}});
  Sac sac("{}", {kLever.observation, actions});
  sac.Play(2500, [](const std::vector<double>& action) {
    return 1e6 - std::pow((action[0] - 7000) / 8900, 2) - std::pow((action[2] + 0.002) / 0.004, 2);
  });
  EXPECT_THAT(Sac::Numbers(sac.Act(0, true)),
              ElementsAre(DoubleNear(7000, 300), 7, DoubleNear(-0.002, 0.00015)));
  EXPECT_NEAR(sac.Value(0), 1e6, 0.02);
}

TEST(Sac, SteersItsEntropyToTheTargetFromEitherSide) {
  for (const double target : {-1.5, 0.4}) {
    Sac sac(absl::StrCat(R"({"temperature_learning_rate": 0.01, "target_entropy": )", target, "}"));
    sac.Play(2500, [](const std::vector<double>& action) { return -action[0] * action[0]; });
    double entropy = 0;
    for (const double density : sac.Act(0, false, 4000).probabilities) {
      entropy -= std::log(density) / 4000;
    }
    EXPECT_NEAR(entropy, target, 0.12);
  }
}

// The mean of 1 / density over the draws that fall in an interval is its length.
TEST(Sac, StatesDensitiesInTheCallersUnits) {
  constexpr int kRows = 20'000;
  const Decisions decisions =
      Sac("{}", {kLever.observation, Space::Box({100}, {300})}).Act(0, false, kRows);
  double length = 0;
  for (int row = 0; row < kRows; ++row) {
    const double action = Sac::Numbers(decisions, row)[0];
    if (action > 210 && action < 290) length += 1 / decisions.probabilities[row] / kRows;
  }
  EXPECT_NEAR(length, 80, 2);
}

TEST(Sac, TakesItsUnitsFromTheFirstRewardsThatDiffer) {
  Sac sac;
  sac.Play(1500, [](const std::vector<double>&) { return 0; });
  EXPECT_EQ(sac.learner->Report().updates, 1000);
  EXPECT_EQ(sac.Value(0), 0);
  sac.Play(1500, [](const std::vector<double>& action) { return action[0] < -0.5 ? 1e-12 : 0; });
  EXPECT_LT(Sac::Numbers(sac.Act(0, true))[0], -0.5);
}

TEST(Sac, ScoutsInTurnsOnlyWhileNoStateIsBetterThanAnother) {
  const Spaces spaces = {Space::Box({-1}, {1}), kLever.action};
  // After each of four turns, whether exploring strays from the greedy action.
  const auto scouting = [&](double worth_of_state) {
    Sac sac(R"({"scout_steps": 210, "warmup_steps": 0, "target_rate": 0.1})", spaces);
    std::vector<Row> rows = WithEveryAction({{.state = -1, .next_state = -1}, {1, 0, 0, 1}});
    for (Row& row : rows) row.reward = worth_of_state * row.state - row.action * row.action;
    std::vector<bool> strays;
    for (int turn = 0; turn < 4; ++turn) {
      EXPECT_OK(sac.learner->Learn(FromRows(spaces, rows, 10)));
      EXPECT_NEAR(Sac::Numbers(sac.Act(1, true))[0], 0, 0.1);
      const Decisions explored = sac.Act(1, false, 2000);
      double mean = 0;
      for (const float action : explored.actions.leaf<float>()) mean += action / 2000;
      strays.push_back(std::abs(mean) > 0.15);
    }
    return strays;
  };
  EXPECT_THAT(scouting(0), ElementsAre(true, false, true, false));
  EXPECT_THAT(scouting(1), ElementsAre(false, false, false, false));
}

TEST(Sac, LearnsFromAnImageBesideAVector) {
  const Space picture =
      Space::Box(std::vector(36, 0.0), std::vector(36, 255.0), DType::kUint8, {6, 6});
  const Spaces spaces = {Space::Dict({{"gain", Space::Box({-1}, {1})}, {"view", picture}}),
                         kLever.action};
  // The best action is 0.4 for a dot on the left or -0.4 for one on the right, plus the gain.
  Transitions log(spaces);
  log.observations.Resize(400);
  log.actions.Resize(400);
  Random random(0);
  std::vector<double> best;
  for (int row = 0; row < 400; ++row) {
    const float gain = log.observations.leaf<float>(0)[row] = row / 2 % 2 == 0 ? 0.2F : -0.2F;
    log.observations.leaf<uint8_t>(1)[36 * row + (row % 2 == 0 ? 13 : 16)] = 255;
    best.push_back(gain + (row % 2 == 0 ? 0.4 : -0.4));
    const float action = log.actions.leaf<float>()[row] = static_cast<float>(random.Uniform(-1, 1));
    log.rewards.push_back(-std::pow(action - best.back(), 2));
  }
  log.next_observations = log.observations;
  log.terminated = log.truncated = Flags(400, 1);

  Sac sac(R"({"temperature": 0.1})", spaces);
  ASSERT_OK(sac.learner->Remember(log));
  ASSERT_OK(sac.learner->Rehearse(3000));
  Decisions decisions(spaces.action);
  sac.learner->policy().Act({log.Slice(0, 4).observations, {}, true}, random, decisions);
  for (int row = 0; row < 4; ++row) EXPECT_NEAR(Sac::Numbers(decisions, row)[0], best[row], 0.15);
}

TEST(Sac, TakesAnActionBeyondItsBoundsForTheBound) {
  std::vector<Row> rows = TwoPeaks();
  Sac within, beyond;
  ASSERT_OK(within.learner->Learn(FromRows(kLever, rows, 15)));
  rows.back().action = 1e20;
  ASSERT_OK(beyond.learner->Learn(FromRows(kLever, rows, 15)));
  EXPECT_EQ(beyond.Value(0), within.Value(0));
}

TEST(Sac, LearnsFromALogWithNoSimulator) {
  Sac sac(R"({"warmup_steps": 10})");
  EXPECT_TRUE(sac.learner->traits().off_policy);
  ASSERT_OK(sac.learner->Remember(FromRows(kLever, TwoPeaks())));
  EXPECT_EQ(sac.learner->Report().updates, 0);
  ASSERT_OK(sac.learner->Rehearse(1500));
  EXPECT_EQ(sac.learner->Report().updates, 1500);
  EXPECT_NEAR(Sac::Numbers(sac.Act(0, true))[0], 0.5, 0.08);
  EXPECT_NEAR(Sac::Numbers(sac.Act(1, true))[0], -0.5, 0.08);
}

TEST(Sac, FollowsItsSchedules) {
  Sac sac(R"({"learning_rate": {"start": 0.01, "end": 0, "steps": 630}, "averaging": 0,
              "temperature_learning_rate": {"start": 0.01, "end": 0, "steps": 630}})");
  ASSERT_OK(sac.learner->Learn(FromRows(kLever, TwoPeaks(), 15)));
  const double action = Sac::Numbers(sac.Act(0, true))[0];
  const double temperature = sac.Statistic("temperature");
  EXPECT_GT(action, 0);
  ASSERT_OK(sac.learner->Learn(FromRows(kLever, TwoPeaks(), 2)));
  EXPECT_EQ(Sac::Numbers(sac.Act(0, true))[0], action);
  EXPECT_EQ(sac.Statistic("temperature"), temperature);
}

TEST(Sac, KeepsItsLastGoodPolicyWhenItDiverges) {
  Sac sac(R"({"normalize_values": false, "batch_size": 1024, "warmup_steps": 0})");
  ASSERT_OK(sac.learner->Learn(FromRows(kLever, TwoPeaks(), 2)));
  const std::string before = SaveToBytes(*sac.learner->Freeze());
  const double value = sac.Value(0);
  EXPECT_THAT(sac.learner->Learn(FromRows(kLever, {{.reward = 1e300}})),
              Fails(StatusCode::kFailedPrecondition, "diverged at step 85"));
  EXPECT_EQ(SaveToBytes(*sac.learner->Freeze()), before);
  EXPECT_EQ(sac.Value(0), value);
  for (const auto& [name, number] : sac.learner->Report().statistics) {
    EXPECT_TRUE(std::isfinite(number)) << name;
  }
}

TEST(Sac, LearnsTheSameOnAnyNumberOfThreads) {
  const std::string settings = R"({"hidden": [128, 128], "warmup_steps": 10})";
  Team team(3);
  Sac alone(settings), helped(settings, kLever, &team);
  for (Sac* sac : {&alone, &helped}) ASSERT_OK(sac->learner->Learn(FromRows(kLever, TwoPeaks())));
  EXPECT_EQ(SaveToBytes(*helped.learner), SaveToBytes(*alone.learner));
}

TEST(Sac, UpdatesWithoutAllocating) {
  Sac sac;
  const Transitions rows = FromRows(kLever, TwoPeaks());
  for (int i = 0; i < 15; ++i) ASSERT_OK(sac.learner->Learn(rows));
  EXPECT_EQ(AllocationsDuring([&] { EXPECT_TRUE(sac.learner->Learn(rows).ok()); }), 0);
}

TEST(Sac, RefusesActionsThatItCannotSquash) {
  const auto with = [](const Space& actions) {
    return TrySac("{}", {kLever.observation, actions});
  };
  for (const Space& actions : {Space::Discrete(3), Space::Box({0}, {5}, DType::kInt32),
                               Space::Tuple({kLever.action, Space::MultiBinary({2})})}) {
    EXPECT_THAT(with(actions), Fails(StatusCode::kInvalidArgument, "Boxes of real numbers"));
  }
  EXPECT_THAT(with(Space::Dict({{"flow", Space::Box({0, 0}, {1, INFINITY})}})),
              Fails(StatusCode::kInvalidArgument, "element 1 of action.flow"));
  EXPECT_THAT(with(Space::Box({-3.4e38}, {0})), Fails(StatusCode::kInvalidArgument, "finite"));
  EXPECT_THAT(with(Space::Box({2}, {2})), Fails(StatusCode::kInvalidArgument, "vary"));
}

}  // namespace
}  // namespace rlserve
