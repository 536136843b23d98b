#include "agents/nn/network.h"

#include <hwy/targets.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>
#include <vector>

#include "agents/nn/optimizer.h"
#include "core/archive.h"
#include "core/team.h"
#include "tests/agents/nn/allocation_counter.h"
#include "tests/status_matchers.h"

namespace rlserve {
namespace {

using ::testing::ElementsAre;
using ::testing::FloatNear;
using ::testing::Pointwise;

// Runs each test on every instruction set that this processor has.
class EveryTarget : public testing::TestWithParam<int64_t> {
  void SetUp() override { hwy::SetSupportedTargetsForTest(GetParam()); }
  void TearDown() override { hwy::SetSupportedTargetsForTest(0); }
};
INSTANTIATE_TEST_SUITE_P(, EveryTarget, testing::ValuesIn(hwy::SupportedAndGeneratedTargets()),
                         [](const auto& info) { return hwy::TargetName(info.param); });

void Randomize(std::span<float> values, Random& random) {
  for (float& value : values) value = static_cast<float>(random.Uniform(-1, 1));
}

// The slow, obvious twin of Network::Forward, for one row.
std::vector<double> PlainForward(const Network& network, Activation activation,
                                 const double* parameters, std::span<const float> row) {
  std::vector<double> values(row.begin(), row.end());
  for (const Network::Layer& layer : network.layers()) {
    std::vector<double> next(layer.outputs);
    const double* inputs = values.data();
    for (int output = 0; output < layer.outputs; ++output) {
      double sum = parameters[layer.biases + output];
      for (int input = 0; input < layer.inputs; ++input) {
        sum += inputs[input] * parameters[layer.Weight(input, output)];
      }
      if (&layer == &network.layers().back()) {
        next[output] = sum;
      } else {
        next[output] = activation == Activation::kRelu ? std::max(sum, 0.0) : std::tanh(sum);
      }
    }
    values = next;
  }
  return values;
}

// Compares the outputs with the twin's, and the gradient with the twin's finite differences along a
// random direction in each array of weights or biases.
void CheckAgainstTwin(const Network::Shape& shape, int rows) {
  SCOPED_TRACE(testing::PrintToString(shape.hidden) + " with rows " + std::to_string(rows));
  const Network network = Must(Network::Make(shape));
  Random random(1);
  std::vector<float> parameters(network.parameter_count()), workspace;
  std::vector<float> gradient(parameters.size(), std::nanf(""));
  network.Initialize(parameters, random, 2, 2);
  const Pass pass = network.Prepare(rows, workspace);
  Randomize(pass.inputs, random);
  Randomize(pass.output_gradient, random);
  network.Forward(parameters, pass);
  network.Backward(parameters, pass, gradient);

  const auto outputs_at = [&](const std::vector<double>& point) {
    std::vector<double> all;
    for (int row = 0; row < rows; ++row) {
      const auto outputs = PlainForward(network, shape.activation, point.data(),
                                        pass.inputs.subspan(row * shape.inputs, shape.inputs));
      all.insert(all.end(), outputs.begin(), outputs.end());
    }
    return all;
  };
  const std::vector<double> center(parameters.begin(), parameters.end());
  const std::vector<double> outputs = outputs_at(center);
  for (size_t i = 0; i < outputs.size(); ++i) ASSERT_NEAR(pass.outputs[i], outputs[i], 1e-5);

  for (const Network::Layer& layer : network.layers()) {
    for (const auto& [begin, end] : {std::pair(layer.weights, layer.biases),
                                     std::pair(layer.biases, layer.biases + layer.outputs)}) {
      constexpr double kStep = 1e-8;
      std::vector<double> moved = center;
      double slope = 0, squared_norm = 0, numerical_slope = 0;
      for (int i = begin; i < end; ++i) {
        const double direction = random.Uniform(-1, 1);
        moved[i] += kStep * direction;
        slope += gradient[i] * direction;
        squared_norm += gradient[i] * gradient[i];
      }
      const std::vector<double> moved_outputs = outputs_at(moved);
      for (size_t i = 0; i < outputs.size(); ++i) {
        numerical_slope += pass.output_gradient[i] * (moved_outputs[i] - outputs[i]) / kStep;
      }
      EXPECT_NEAR(slope, numerical_slope, 1e-5 * (1 + std::sqrt(squared_norm))) << begin;
    }
  }
}

TEST_P(EveryTarget, GradientsEqualFiniteDifferences) {
  for (const Activation activation : {Activation::kRelu, Activation::kTanh}) {
    for (const int rows : {1, 3, 9}) {
      CheckAgainstTwin({3, {}, 2, activation}, rows);
      CheckAgainstTwin({1, {5, 3}, 7, activation}, rows);
      CheckAgainstTwin({4, {64, 32}, 2, activation}, rows);
      CheckAgainstTwin({19, {100, 48, 9}, 21, activation}, rows);
      CheckAgainstTwin({2, {17}, 70, activation}, rows);
    }
  }
}

TEST_P(EveryTarget, InputGradientsEqualFiniteDifferences) {
  for (const Network::Shape& shape : {Network::Shape{3, {}, 2}, Network::Shape{4, {64, 32}, 1},
                                      Network::Shape{19, {100, 48}, 21, Activation::kTanh}}) {
    const Network network = Must(Network::Make(shape));
    Random random(1);
    std::vector<float> parameters(network.parameter_count()), workspace;
    network.Initialize(parameters, random, 2, 2);
    const std::vector<double> exact(parameters.begin(), parameters.end());
    const Pass pass = network.Prepare(5, workspace);
    Randomize(pass.inputs, random);
    Randomize(pass.output_gradient, random);
    std::vector<float> slopes(pass.inputs.size(), std::nanf(""));
    network.Forward(parameters, pass);
    network.Backward(parameters, pass, {}, slopes);

    for (size_t i = 0; i < slopes.size(); ++i) {
      const size_t row = i / shape.inputs;
      const auto inputs = pass.inputs.subspan(row * shape.inputs, shape.inputs);
      const auto before = PlainForward(network, shape.activation, exact.data(), inputs);
      const float input = std::exchange(pass.inputs[i], pass.inputs[i] + 1e-6F);
      const auto after = PlainForward(network, shape.activation, exact.data(), inputs);
      const double step = double{std::exchange(pass.inputs[i], input)} - input;
      double slope = 0;
      for (int j = 0; j < shape.outputs; ++j) {
        slope += pass.output_gradient[row * shape.outputs + j] * (after[j] - before[j]) / step;
      }
      EXPECT_NEAR(slopes[i], slope, 1e-5);
    }
  }
}

// A wide batch goes to oneDNN and a single row does not, so each checks the other.
TEST(Network, GivesAWideBatchTheSumOfItsRowsGradients) {
  constexpr int kRows = 500, kInputs = 130, kOutputs = 35;
  const Network network = Must(Network::Make({kInputs, {140, 510}, kOutputs, Activation::kTanh}));
  Random random(2);
  Floats parameters(network.parameter_count()), gradient = parameters, sum = gradient, part = sum;
  network.Initialize(parameters, random);
  std::vector<float> workspace, row_workspace;
  const Pass pass = network.Prepare(kRows, workspace);
  Randomize(pass.inputs, random);
  Randomize(pass.output_gradient, random);
  network.Forward(parameters, pass);
  network.Backward(parameters, pass, gradient);

  const Pass single = network.Prepare(1, row_workspace);
  for (int row = 0; row < kRows; ++row) {
    std::copy_n(&pass.inputs[row * kInputs], kInputs, single.inputs.begin());
    std::copy_n(&pass.output_gradient[row * kOutputs], kOutputs, single.output_gradient.begin());
    network.Forward(parameters, single);
    network.Backward(parameters, single, part);
    Blend(1, sum, 1, part);
    ASSERT_THAT(single.outputs,
                Pointwise(FloatNear(1e-5), pass.outputs.subspan(row * kOutputs, kOutputs)));
  }
  Blend(1, sum, -1, gradient);
  EXPECT_LT(Dot(sum, sum), 1e-10 * Dot(gradient, gradient));
}

TEST(Network, RefusesImpossibleShapes) {
  EXPECT_THAT(Network::Make({4, {8, 0}, 2}), Fails(absl::StatusCode::kInvalidArgument, "unit"));
  EXPECT_THAT(Network::Make({4, {1 << 30, 1 << 30}, 2}),
              Fails(absl::StatusCode::kResourceExhausted, "parameters"));
  EXPECT_THAT(Network::Make({4, std::vector(17, 1), 2}),
              Fails(absl::StatusCode::kResourceExhausted, "layers"));
}

TEST(Network, UpdatesWithoutAllocating) {
  const Network network = Must(Network::Make({4, {64, 64}, 2}));
  EXPECT_EQ(network.parameter_count(), 5 * 64 + 65 * 64 + 65 * 2);
  Floats parameters(network.parameter_count()), gradient = parameters;
  Optimizer optimizer({.max_gradient_norm = 1}, network.parameter_count());
  std::vector<float> workspace;
  const auto update = [&] {
    const Pass pass = network.Prepare(32, workspace);
    network.Forward(parameters, pass);
    network.Backward(parameters, pass, gradient);
    EXPECT_TRUE(optimizer.Step(parameters, gradient, 0.1));
  };
  EXPECT_GT(AllocationsDuring(update), 0);
  EXPECT_EQ(AllocationsDuring(update), 0);
}

// Where a parameter that starts at 1 is after each gradient, at a learning rate of 0.1. It has 37
// copies, so that both whole vectors and the remainder are checked.
std::vector<float> Path(const Optimizer::Options& options, const std::vector<float>& gradients) {
  Floats parameters(37, 1);
  std::vector<float> path;
  Optimizer optimizer(options, 37);
  for (const float gradient : gradients) {
    EXPECT_TRUE(optimizer.Step(parameters, Floats(37, gradient), 0.1));
    EXPECT_THAT(parameters, testing::Each(FloatNear(parameters[0], 1e-6)));
    path.push_back(parameters[0]);
    Optimizer restored(options, 37);
    EXPECT_OK(LoadFromBytes(SaveToBytes(optimizer), restored));
    optimizer = restored;
  }
  return path;
}

TEST_P(EveryTarget, OptimizersFollowTheirRules) {
  using enum Optimizer::Kind;
  EXPECT_THAT(Path({.kind = kSgd}, {2, -1}), Pointwise(FloatNear(1e-6), {0.8, 0.9}));
  // Mean squares 1 and 4.75: steps 0.2 / (1 + 1) and -0.4 / (2.179449 + 1).
  EXPECT_THAT(Path({.kind = kRmsProp, .square_decay = 0.75, .epsilon = 1}, {2, -4}),
              Pointwise(FloatNear(1e-6), {0.9, 1.025808}));
  // Corrected means 2 and -2, and mean squares 4 and 4.75 / 0.4375: steps 0.2 / (2 + 1) and
  // -0.2 / (3.295018 + 1).
  EXPECT_THAT(Path({.kind = kAdam, .mean_decay = 0.5, .square_decay = 0.75, .epsilon = 1}, {2, -4}),
              Pointwise(FloatNear(1e-6), {0.933333, 0.979899}));
}

TEST(Network, GivesTheSameNumbersWithATeam) {
  for (const Activation activation : {Activation::kRelu, Activation::kTanh}) {
    const Network network = *Network::Make({5, {100, 48}, 3, activation});
    Random random(1);
    Floats parameters(network.parameter_count());
    network.Initialize(parameters, random);
    const auto results = [&](Team* team) {
      std::vector<float> workspace;
      const Pass pass = network.Prepare(401, workspace, team);
      Random numbers(2);
      Randomize(pass.inputs, numbers);
      Randomize(pass.output_gradient, numbers);
      Floats gradient(parameters.size()), input_gradient(pass.inputs.size());
      network.Forward(parameters, pass);
      network.Backward(parameters, pass, gradient, input_gradient);
      return std::vector{Floats(pass.outputs.begin(), pass.outputs.end()), gradient,
                         input_gradient};
    };
    Team team(3);
    EXPECT_EQ(results(&team), results(nullptr));
  }
}

TEST(Optimizer, TakesALargeArrayInShards) {
  constexpr int kSide = 701;
  Team team(2);
  Optimizer optimizer({.max_gradient_norm = kSide, .epsilon = 1, .team = &team}, kSide * kSide);
  Floats parameters(kSide * kSide, 1);
  // The gradient is clipped to 1 everywhere, so the step is 1 / (1 + epsilon).
  ASSERT_TRUE(optimizer.Step(parameters, Floats(kSide * kSide, 2), 1));
  const auto [least, most] = std::ranges::minmax(parameters);
  EXPECT_NEAR(least, 0.5, 1e-5);
  EXPECT_NEAR(most, 0.5, 1e-5);
}

TEST(Optimizer, ClipsOnlyLongGradients) {
  Optimizer optimizer({.kind = Optimizer::Kind::kSgd, .max_gradient_norm = 2.5}, 2);
  Floats parameters = {0, 0};
  ASSERT_TRUE(optimizer.Step(parameters, Floats{3, 4}, 1));
  EXPECT_THAT(parameters, ElementsAre(-1.5, -2));
  ASSERT_TRUE(optimizer.Step(parameters, Floats{1, 2}, 1));
  EXPECT_THAT(parameters, ElementsAre(-2.5, -4));
}

TEST_P(EveryTarget, ANonFiniteGradientChangesNothing) {
  for (const float bad : {std::nanf(""), std::numeric_limits<float>::infinity()}) {
    for (const int place : {0, 70, 84}) {
      Floats parameters(85, 1), gradient(85, 1);
      EXPECT_TRUE(AllFinite(gradient));
      gradient[place] = bad;
      EXPECT_FALSE(AllFinite(gradient));
      Optimizer optimizer({}, 85);
      EXPECT_FALSE(optimizer.Step(parameters, gradient, 1));
      EXPECT_EQ(parameters, Floats(85, 1));
      EXPECT_EQ(optimizer.steps(), 0);
    }
  }
}

TEST_P(EveryTarget, DecayReachesZeroWithoutDenormals) {
  Floats trace(19, 1);
  for (int step = 0; step < 1000; ++step) {
    Blend(0.9F, trace, 0, Floats(19));
    ASSERT_NE(std::fpclassify(trace.front()), FP_SUBNORMAL);
  }
  EXPECT_EQ(trace, Floats(19));
}

}  // namespace
}  // namespace rlserve
