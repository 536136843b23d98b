#include <numeric>
#include <set>

#include "absl/strings/str_format.h"
#include "agents/deep/categorical.h"
#include "agents/deep/q_function.h"
#include "tests/agents/deep/subject.h"

namespace rlserve {
namespace {

using ::testing::DoubleNear;
using ::testing::ElementsAre;
using ::testing::FloatNear;
using ::testing::Pointwise;

struct Rainbow : Dqn {
  explicit Rainbow(const std::string& json = "{}") : Dqn(json, kSpaces, "rainbow") {}

  Estimates Ask(double state, bool greedy = true) const {
    return learner->policy().Estimate({Observations(state), {}, greedy});
  }
  // The chance that the first action's return is above `threshold`.
  double ChanceAbove(double state, double threshold) const {
    const Estimates estimates = Ask(state);
    double chance = 0;
    for (size_t atom = 0; atom < estimates.atoms.size(); ++atom) {
      if (estimates.atoms[atom] > threshold) chance += estimates.atom_probabilities[atom];
    }
    return chance;
  }
};

TEST(Categorical, ProjectsOntoTheNeighbouringAtoms) {
  const ValueUnits units = ValueUnits::OfSupport(-1, 1, 3);
  const auto project = [&](double reward, double discount) {
    std::vector<float> projected(3, 9);
    Project(std::vector{0.2F, 0.3F, 0.5F}, units.ToOutput(reward - discount), discount, projected);
    return projected;
  };
  EXPECT_THAT(project(0.25, 0.5), Pointwise(FloatNear(1e-6), {0.05, 0.5, 0.45}));
  EXPECT_THAT(project(0, 0), Pointwise(FloatNear(1e-6), {0, 1, 0}));
  EXPECT_THAT(project(1e300, 0.5), Pointwise(FloatNear(1e-6), {0, 0, 1}));
  EXPECT_THAT(project(-1, 1), Pointwise(FloatNear(1e-6), {0.5, 0.5, 0.0}));
}

TEST(Categorical, AgreesWithPlainLoopsAtEverySize) {
  Random random(0);
  for (int atoms = 2; atoms < 70; ++atoms) {
    std::vector<float> logits(atoms), probabilities(atoms);
    double sum = 0, mean = 0, entropy = 0;
    for (float& logit : logits) sum += std::exp(double{logit = random.Uniform(95, 100)});
    EXPECT_NEAR(SoftmaxOfAtoms(logits, probabilities), std::log(sum), 1e-4);
    for (int atom = 0; atom < atoms; ++atom) {
      const double expected = std::exp(double{logits[atom]}) / sum;
      EXPECT_NEAR(probabilities[atom], expected, 1e-6);
      mean += expected * atom;
      entropy -= expected * std::log(expected);
    }
    float found = 0;
    MeanPositions(logits, {&found, 1});
    EXPECT_NEAR(found, mean, 1e-4);
    EXPECT_NEAR(SpreadOfPositions(probabilities).mean, mean, 1e-4);
    EXPECT_NEAR(EntropyOfAtoms(probabilities), entropy, 1e-5);
  }
}

TEST(Categorical, KeepsItsValuesWhenTheSupportMoves) {
  for (const bool dueling : {false, true}) {
    QFunction function = Must(
        QFunction::Make(Must(ObservationEncoder::Make(kSpaces.observation)), {}, {1, dueling, 41}));
    function.set_units(ValueUnits::OfSupport(0, 40, 41));
    const Network::Layer& layer = function.network().layers().back();
    for (int atom = 0; atom < 41; ++atom) {
      function.parameters()[layer.Weight(0, 41 * dueling + atom)] = -std::pow(atom - 12, 2) / 18;
    }
    std::vector<float> workspace;
    for (const auto& [low, high] : {std::pair(-50, 45), {0, 25}, {1, 100}}) {
      function.ChangeUnits(ValueUnits::OfSupport(low, high, 41));
      const Pass pass = function.Forward(Batch(kSpaces.observation, 1), 0, 1, workspace);
      EXPECT_NEAR(function.units().ToValue(function.Outputs(pass, 0)[0]), 12, 0.1);
    }
  }
}

TEST(Rainbow, LearnsMaskedValuesWithEveryCombinationOfSwitches) {
  std::vector<Row> rows = Paying(1, {10, 2, 4});
  for (Row& row : rows) row.next_mask = {0, 0, 0};
  rows.push_back({.reward = 1, .next_state = 1, .truncated = true, .next_mask = {0, 1, 1}});
  for (int switches = 0; switches < 64; ++switches) {
    const auto on = [&](int bit) { return (switches >> bit & 1) != 0 ? "true" : "false"; };
    const std::string json = absl::StrFormat(
        R"({"double_q": %s, "prioritized": %s, "dueling": %s, "categorical": %s, "noisy": %s,
            "n_step": %d, "hidden": [16], "batch_size": 8, "warmup_steps": 0,
            "learning_rate": 0.01})",
        on(0), on(1), on(2), on(3), on(4), 1 + 2 * (switches >> 5));
    Rainbow rainbow(json);
    rainbow.Learn(InLane(0, rows), 1600);
    EXPECT_NEAR(rainbow.Values(0)[0], 3, 0.3) << json;
  }
}

TEST(Rainbow, FindsTheSupportAndTheDistributionInAnyUnits) {
  for (const double unit : {1e-9, 1e9}) {
    // State 1 pays -40 three times in four, and otherwise 120. State 0 leads there and pays 10.
    std::vector<Row> rows = {{.reward = 10 * unit, .next_state = 1, .next_mask = {1, 0, 0}}};
    for (const double reward : {-40, -40, -40, 120}) {
      rows.push_back({1, 0, reward * unit, 1, true, false, {1, 0, 0}});
    }
    Rainbow rainbow(R"({"importance_exponent": 1})");
    rainbow.Learn(rows);
    EXPECT_NEAR(rainbow.ChanceAbove(1, 100 * unit), 0.25, 0.03);
    EXPECT_NEAR(rainbow.ChanceAbove(1, -30 * unit), 0.25, 0.03);
    EXPECT_NEAR(rainbow.ChanceAbove(0, 55 * unit), 0.25, 0.03);
    EXPECT_NEAR(rainbow.ChanceAbove(0, 85 * unit), 0, 0.01);
    EXPECT_NEAR(rainbow.Values(0)[0] / unit, 10, 2.5);

    const Estimates estimates = rainbow.Ask(1);
    EXPECT_NEAR(estimates.atoms.front() / unit, -40, 1e-6);
    EXPECT_NEAR(estimates.atoms.back() / unit, 120, 1e-6);
    EXPECT_NEAR(std::inner_product(estimates.atoms.begin(), estimates.atoms.end(),
                                   estimates.atom_probabilities.begin(), 0.0),
                estimates.action_values[0], 1e-3 * unit);
  }
}

TEST(Rainbow, WidensItsSupportForALateRewardAndNarrowsItOnceThatIsGone) {
  Rainbow rainbow(R"({"hidden": [16], "batch_size": 8, "replay_capacity": 300, "averaging": 0,
                      "update_interval": 1, "learning_rate": 0.003})");
  rainbow.Learn(Paying(0, {0, 0, 0}), 1000);
  EXPECT_NEAR(rainbow.Values(0)[0], 0, 1e-50);
  rainbow.Learn(Paying(0, {-5, 1000, 0}), 3000);
  EXPECT_THAT(rainbow.Values(0), Pointwise(DoubleNear(10), {-5, 1000, 0}));
  rainbow.Learn(Paying(0, {-5, 3, 0}), 25'000);
  EXPECT_LT(rainbow.Ask(0).atoms.back(), 30);
  EXPECT_THAT(rainbow.Values(0), Pointwise(DoubleNear(0.2), {-5, 3, 0}));
}

TEST(Rainbow, KeepsToAGivenSupport) {
  Rainbow rainbow(R"({"support": [-2, 6], "atoms": 5})");
  rainbow.Learn(Paying(0, {100, 1, -2}), 3000);
  EXPECT_THAT(rainbow.Ask(0).atoms, ElementsAre(-2, 0, 2, 4, 6));
  EXPECT_THAT(rainbow.Values(0), Pointwise(DoubleNear(0.1), {6, 1, -2}));
  for (const std::string support : {"[1]", "[1, 1]", "[2, 1]", "[1, 2, 3]"}) {
    EXPECT_THAT(TryDqn(R"({"support": )" + support + "}", kSpaces, "rainbow"),
                Fails(absl::StatusCode::kInvalidArgument, "support"));
  }
}

TEST(Rainbow, ExploresByNoiseThatGreedyActionsAreFreeOf) {
  Rainbow rainbow(R"({"epsilon": 0, "scout_steps": 0, "noise_interval": 2})");
  std::set<std::vector<double>> exploring, greedy;
  for (int draw = 0; draw < 30; ++draw) {
    rainbow.Learn(Paying(0, {1}), 2);
    const std::vector<double> probabilities = rainbow.Ask(0, /*greedy=*/false).probabilities;
    rainbow.Learn(Paying(0, {1}), 1);
    EXPECT_EQ(rainbow.Ask(0, /*greedy=*/false).probabilities, probabilities);
    rainbow.Learn(Paying(0, {1}), 1);
    exploring.insert(probabilities);
    greedy.insert(rainbow.Ask(0).probabilities);
  }
  EXPECT_EQ(exploring.size(), 3);
  EXPECT_EQ(greedy.size(), 1);
}

TEST(Rainbow, LearnsARareTransitionSoonerWithPriorities) {
  const auto error = [](const std::string& prioritized) {
    Rainbow rainbow(R"({"batch_size": 8, "warmup_steps": 0, "prioritized": )" + prioritized + "}");
    EXPECT_OK(rainbow.learner->Remember(FromRows(kSpaces, Paying(0, {0, 1}), 1000)));
    EXPECT_OK(rainbow.learner->Remember(FromRows(kSpaces, Paying(1, {1}))));
    EXPECT_OK(rainbow.learner->Rehearse(3000));
    return 1 - rainbow.Values(1)[0];
  };
  EXPECT_LT(error("true"), error("false") / 2);
}

}  // namespace
}  // namespace rlserve
