#include "agents/nn/tower.h"

#include <hwy/targets.h>

#include <cmath>
#include <vector>

#include "agents/nn/floats.h"
#include "agents/nn/network.h"
#include "core/team.h"
#include "tests/agents/nn/allocation_counter.h"
#include "tests/status_matchers.h"

namespace rlserve {
namespace {

constexpr int kOutputs = 3;

// The slow, obvious twin of Convolution::Forward.
std::vector<double> Convolve(const Convolution& layer, const double* parameters,
                             const std::vector<double>& image) {
  std::vector<double> outputs;
  const double* inputs = image.data();
  for (int i = 0; i < layer.outputs(); ++i) {
    const int filter = i % layer.filters, window = i / layer.filters;
    const int top = window / layer.output_width() * layer.stride;
    const int left = window % layer.output_width() * layer.stride;
    double sum = parameters[layer.biases() + filter];
    if (layer.keeps_zeros) sum = -std::abs(sum);
    for (int y = 0; y < layer.kernel_height; ++y) {
      for (int x = 0; x < layer.kernel_width; ++x) {
        const double* pixel = inputs + ((top + y) * layer.width + left + x) * layer.channels;
        for (int channel = 0; channel < layer.channels; ++channel) {
          if (pixel[channel] == 0) continue;
          sum += pixel[channel] * parameters[layer.Weight(filter, y, x, channel)];
        }
      }
    }
    outputs.push_back(std::max(sum, 0.0));
  }
  return outputs;
}

// A batch through towers and one dense layer. Its rows take turns being sparse and dense.
struct Trial {
  Trial(const std::vector<Image>& images, int others, int rows, Team* team = nullptr)
      : network(Must(Network::Make({Inputs(images) + others, {}, kOutputs, {}, images}))),
        parameters(network.parameter_count()),
        gradient(parameters.size(), std::nanf("")),
        pass(network.Prepare(rows, workspace, team)),
        input_gradient(pass.inputs.size(), 7) {
    network.Initialize(parameters, random);
    for (const Tower& tower : network.towers()) {
      for (const Convolution& layer : tower.layers()) {
        for (int i = 0; i < layer.filters; ++i) parameters[layer.biases() + i] = Draw() / 10;
      }
    }
    std::ranges::fill(workspace, std::nanf(""));
    for (size_t i = 0; i < pass.inputs.size(); ++i) {
      pass.inputs[i] = i / network.inputs() % 2 || random.Below(8) == 0 ? Draw() : 0;
    }
    for (float& slope : pass.output_gradient) slope = Draw();
    Run();
  }

  static int Inputs(const std::vector<Image>& images) {
    int count = 0;
    for (const Image& image : images) count += image.size();
    return count;
  }
  float Draw() { return static_cast<float>(random.Uniform(-1, 1)); }
  void Run() {
    network.Forward(parameters, pass);
    network.Backward(parameters, pass, gradient, input_gradient);
  }

  std::vector<double> PlainOutputs(const std::vector<double>& point) const {
    std::vector<double> outputs;
    for (const float* next = pass.inputs.data(); outputs.size() < pass.outputs.size();) {
      std::vector<double> features;
      for (const Tower& tower : network.towers()) {
        std::vector<double> values(next, next + tower.pixels());
        next += tower.pixels();
        for (const auto& layer : tower.layers()) values = Convolve(layer, point.data(), values);
        features.insert(features.end(), values.begin(), values.end());
      }
      const Network::Layer& layer = network.layers()[0];
      while (features.size() < layer.inputs) features.push_back(*next++);
      for (int output = 0; output < kOutputs; ++output) {
        double& sum = outputs.emplace_back(point[layer.biases + output]);
        for (int i = 0; i < layer.inputs; ++i) sum += features[i] * point[layer.Weight(i, output)];
      }
    }
    return outputs;
  }

  Random random{1};
  Network network;
  std::vector<float> parameters, gradient, workspace;
  Pass pass;
  std::vector<float> input_gradient;
};

// On every instruction set, compares the outputs with the twin's, and the gradient with the twin's
// finite differences along a random direction in each array of weights or biases.
void CheckAgainstTwin(const std::vector<Image>& images, int others, int rows) {
  Trial trial(images, others, rows);
  const std::vector<double> center(trial.parameters.begin(), trial.parameters.end());
  const std::vector<double> outputs = trial.PlainOutputs(center);
  struct Probe {
    int begin;
    std::vector<double> direction;
    double slope = 0;
  };
  std::vector<Probe> probes;
  const auto probe = [&](int begin, int end) {
    constexpr double kStep = 1e-9;
    Probe& added = probes.emplace_back(Probe{begin});
    std::vector<double> moved = center;
    for (int i = begin; i < end; ++i)
      moved[i] += kStep * added.direction.emplace_back(trial.Draw());
    for (size_t i = 0; const double output : trial.PlainOutputs(moved)) {
      added.slope += trial.pass.output_gradient[i] * (output - outputs[i]) / kStep;
      ++i;
    }
  };
  for (const Tower& tower : trial.network.towers()) {
    for (const Convolution& layer : tower.layers()) {
      probe(layer.weights, layer.biases());
      probe(layer.biases(), layer.biases() + layer.filters);
    }
  }
  probe(trial.network.layers()[0].weights, trial.network.parameter_count());

  for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
    SCOPED_TRACE(hwy::TargetName(target));
    hwy::SetSupportedTargetsForTest(target);
    trial.Run();
    hwy::SetSupportedTargetsForTest(0);
    EXPECT_THAT(trial.pass.outputs, testing::Pointwise(testing::FloatNear(1e-5), outputs));
    for (const auto& [begin, direction, expected] : probes) {
      double slope = 0, squared_norm = 0;
      for (size_t i = 0; i < direction.size(); ++i) {
        slope += trial.gradient[begin + i] * direction[i];
        squared_norm += std::pow(trial.gradient[begin + i], 2);
      }
      EXPECT_GT(squared_norm, 0);
      EXPECT_NEAR(slope, expected, 1e-4 * std::sqrt(squared_norm)) << begin;
    }
  }
}

TEST(Tower, GradientsEqualFiniteDifferencesForASmallGrid) {
  CheckAgainstTwin({{.height = 7, .width = 5, .depth = 3}}, 0, 6);
  CheckAgainstTwin({{.height = 5, .width = 5, .depth = 200}}, 0, 2);
}

TEST(Tower, GradientsEqualFiniteDifferencesForTheNatureNetwork) {
  CheckAgainstTwin({{.frames = 2, .height = 37, .width = 46}}, 0, 2);
  CheckAgainstTwin({{.height = 40, .width = 43}}, 0, 2);
}

TEST(Tower, GradientsEqualFiniteDifferencesForTwoImagesAndAVector) {
  CheckAgainstTwin({{.height = 19, .width = 20}, {.height = 5, .width = 6}}, 3, 2);
}

TEST(Tower, HasThePublishedSizes) {
  EXPECT_EQ(Tower({.frames = 4, .height = 84, .width = 84}, 0).end_parameter(),
            8224 + 32'832 + 36'928 + 1'606'144);
  EXPECT_EQ(Tower({.height = 10, .width = 10, .depth = 4}, 0).end_parameter(), 592 + 131'200);
  EXPECT_LT(Tower({.height = 480, .width = 640, .depth = 3}, 0).end_parameter(), 9'000'000);
}

TEST(Tower, ReachesTheLastRowAndColumnOfAnImageOfAnySize) {
  for (int side = 5; side < 220; ++side) {
    const Tower tower({.height = side, .width = side + 3}, 0);
    for (const Convolution& layer : tower.layers()) {
      ASSERT_EQ((layer.output_height() - 1) * layer.stride + layer.kernel_height, layer.height);
      ASSERT_EQ((layer.output_width() - 1) * layer.stride + layer.kernel_width, layer.width);
    }
  }
}

TEST(Tower, GivesTheGradientOfTheOtherInputsOnly) {
  const Trial trial({{.height = 5, .width = 5}}, 2, 3);
  const Network::Layer& layer = trial.network.layers()[0];
  for (int i = 0; i < 3 * 27; ++i) {
    double expected = i % 27 < 25 ? 7 : 0;
    for (int output = 0; i % 27 >= 25 && output < kOutputs; ++output) {
      expected += trial.pass.output_gradient[i / 27 * kOutputs + output] *
                  trial.parameters[layer.Weight(128 + i % 27 - 25, output)];
    }
    EXPECT_NEAR(trial.input_gradient[i], expected, 1e-6);
  }
}

TEST(Tower, GivesShardsTheSumOfTheirRowsOnAnyThreadsWithoutAllocating) {
  const std::vector<Image> images = {{.frames = 4, .height = 84, .width = 84}};
  Team team(3);
  Trial alone(images, 0, 19), shared(images, 0, 19, &team), single(images, 0, 1);
  EXPECT_EQ(AllocationsDuring([&] { shared.Run(); }), 0);
  alone.network.Backward(alone.parameters, alone.pass, alone.gradient);
  EXPECT_TRUE(alone.gradient == shared.gradient);

  Floats rest(alone.gradient.begin(), alone.gradient.end());
  for (size_t row = 0; row < 19; ++row) {
    std::copy_n(&alone.pass.inputs[row * images[0].size()], images[0].size(),
                single.pass.inputs.begin());
    std::copy_n(&alone.pass.output_gradient[row * kOutputs], kOutputs,
                single.pass.output_gradient.begin());
    single.Run();
    Blend(1, rest, -1, single.gradient);
  }
  EXPECT_LT(Dot(rest, rest), 1e-10 * Dot(alone.gradient, alone.gradient));
}

}  // namespace
}  // namespace rlserve
